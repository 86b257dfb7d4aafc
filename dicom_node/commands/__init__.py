"""What each command of `retinode` does."""
