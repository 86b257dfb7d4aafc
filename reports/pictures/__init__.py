"""Photographs with their findings drawn on them."""
