"""Lay one photograph of a retina onto another."""
