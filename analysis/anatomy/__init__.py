"""Vessels, optic disc, cup and fovea."""
