"""Makes every shipped model from public data. Not installed with the service."""
