"""Speed, load and fault runs. They are not installed with the service."""
