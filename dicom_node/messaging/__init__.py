"""Sending results to the RIS or record system."""
