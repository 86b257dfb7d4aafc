"""Whether a photograph can be graded, and if not, why."""
