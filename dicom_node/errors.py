"""Errors whose messages name a cause and never a patient, and so may be shown and logged."""


class UserError(Exception):
    """One that the user can put right. Its message is all that the command line shows."""


class Unreachable(Exception):
    """A peer is down or silent, whatever it is asked."""


class Refused(Exception):
    """A peer answered, but did not do this one thing."""
