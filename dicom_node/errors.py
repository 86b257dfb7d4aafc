"""The error that a user can put right."""


class UserError(Exception):
    """Its message names the cause, and is all that the command line shows."""
