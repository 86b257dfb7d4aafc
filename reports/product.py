"""How the result objects name their maker."""

from importlib.metadata import version

NAME = "Retinode"
VERSION = version("retinode")
