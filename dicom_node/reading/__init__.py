"""What readers do to studies, apart from how the console shows it."""
