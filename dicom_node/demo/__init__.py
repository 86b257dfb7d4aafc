"""A whole installation on this machine, fed by a simulated camera."""
