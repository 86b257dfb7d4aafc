"""What the commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from dicom_node.errors import UserError

if TYPE_CHECKING:
    from dicom_node.node import Node

Config = Annotated[Path | None, typer.Option(help="The configuration file; ./retinode.toml if there is one.")]


@contextmanager
def terminal() -> Iterator[Console]:
    """A console on which text stays text, and an error that the user can put right is one line."""
    try:
        yield Console(markup=False, highlight=False, emoji=False)
    except (UserError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def open_node(config: Path | None) -> Node:
    """The configured node, with its data folder and ledger made if need be."""
    from dicom_node.node import Node
    from dicom_node.settings import load_settings

    os.umask(0o077)
    node = Node.open(load_settings(config))
    node.prepare()
    return node
