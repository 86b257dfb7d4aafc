"""What every stage does first: find the camera's field and even out its light."""
