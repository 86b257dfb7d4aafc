"""Microaneurysms, haemorrhages, hard exudates and cotton-wool spots."""
