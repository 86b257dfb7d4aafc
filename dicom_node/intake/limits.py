"""The most that the node takes."""

OBJECT_BYTES = 256 * 2**20
PIXELS = 100_000_000
PHOTOGRAPHS_PER_STUDY = 100
