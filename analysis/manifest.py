"""Where the models are, how each was made, and the thresholds that were chosen with it."""

import os
from functools import cache
from pathlib import Path

import msgspec

SHIPPED = Path(__file__).with_name("models")
MODELS_VARIABLE = "RETINODE_MODELS"
MODELS = Path(os.environ.get(MODELS_VARIABLE, SHIPPED))
MANIFEST = MODELS / "manifest.json"


class Card(msgspec.Struct, omit_defaults=True):
    """The record of one recipe's last run."""

    sets: list[str]
    seed: int
    commit: str
    steps: int | None = None
    start: Card | None = None
    """The run whose weights this one started from."""
    thresholds: dict[str, float] = {}


def read_manifest(path: Path = MANIFEST) -> dict[str, Card]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, Card])


@cache
def chosen(recipe: str) -> dict[str, float]:
    """The thresholds that a recipe chose."""
    return read_manifest()[recipe].thresholds
