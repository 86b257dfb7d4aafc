"""Taking in what cameras and people send."""
