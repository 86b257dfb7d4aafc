"""Results for the RIS or record system."""
