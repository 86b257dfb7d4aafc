"""The report as a clinician reads it."""
