"""A mark of the camera's own. It stands apart so that the ledger can name it without loading the analysis."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dirt:
    """A speck, smear or reflection, in the pixels of one photograph."""

    x: float
    y: float
    radius: float
