"""The command line. Each command imports what it needs, so that the light ones start quickly."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated, get_args

import typer
from rich.console import Console

from dicom_node.commands import user
from dicom_node.commands.terminal import Config, open_node, terminal
from dicom_node.errors import UserError

app = typer.Typer(
    help="Retinal screening for DICOM fundus photographs. Decision support, not a cleared medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, with patients' names
    rich_markup_mode=None,
)


class Role(StrEnum):
    receiver = "receiver"
    worker = "worker"
    console = "console"


class Method(StrEnum):
    default = "default"
    classic = "classic"


app.add_typer(user.app, name="user")


def _show_version(wanted: bool) -> None:
    if wanted:
        from reports import NAME, VERSION

        typer.echo(f"{NAME} {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def serve(
    config: Config = None,
    role: Annotated[list[Role] | None, typer.Option(help="Run only this role; may be repeated.")] = None,
) -> None:
    """Receive photographs, analyse them, send the results, and serve the reading console."""
    from dicom_node.commands.serve import serve

    with terminal():
        serve(open_node(config), role or list(Role))


@app.command()
def analyze(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="DICOM, JPEG, PNG or TIFF files, or folders.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="Where the results go.")],
    prior: Annotated[list[Path] | None, typer.Option(exists=True, help="An earlier visit; may be repeated.")] = None,
    method: Method = Method.default,
    config: Annotated[Path | None, typer.Option(help="A configuration file, for the site's thresholds.")] = None,
) -> None:
    """Analyse files, with no service. Exits with 1 if a photograph could not be read."""
    from assessment import Thresholds
    from dicom_node.commands.analyze import analyze
    from dicom_node.logs import configure_logging
    from dicom_node.settings import load_settings

    configure_logging(logging.WARNING)
    with terminal() as console:
        thresholds = Thresholds(**load_settings(config).thresholds.chosen() if config else {})
        if not analyze(paths, prior or [], out, method.value, console, thresholds):
            raise typer.Exit(1)


@app.command()
def status(
    config: Config = None,
    latest: Annotated[int, typer.Option(min=0, help="How many finished studies to list.")] = 20,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the latest studies, every unfinished one, and what is going wrong."""
    import msgspec

    from dicom_node.commands.status import print_status, read_status
    from dicom_node.node import Node
    from dicom_node.settings import load_settings

    with terminal() as console:
        current = read_status(Node.open(load_settings(config)), latest)
        if json:
            typer.echo(msgspec.json.format(msgspec.json.encode(current)))
        else:
            print_status(current, console)


@app.command()
def check(config: Config = None) -> None:
    """Try the configuration, database, broker, models and each peer. Exits with 1 if any fails."""
    from dicom_node.commands.check import check
    from dicom_node.logs import configure_logging
    from dicom_node.settings import load_settings

    configure_logging(logging.WARNING)
    with terminal() as console:
        if not check(load_settings(config), console):
            raise typer.Exit(1)


@app.command()
def retry(
    studies: Annotated[list[int] | None, typer.Argument(min=1, max=2**31 - 1, help="As `status` numbers them.")] = None,
    accession: Annotated[str | None, typer.Option(help="Give one study the accession number it lacks.")] = None,
    config: Config = None,
) -> None:
    """Try failed analyses, searches for priors and deliveries again now, for some studies or all."""
    from dicom_node.commands.retry import retry

    with terminal() as console:
        console.print(f"Studies to be tried again: {retry(open_node(config), studies or [], accession)}.")


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Empty, or an earlier backup to bring up to date.")],
    config: Config = None,
) -> None:
    """Copy the ledger and the files. The node may be running."""
    from dicom_node.commands.backup import back_up
    from dicom_node.node import Node
    from dicom_node.settings import load_settings

    with terminal() as console:
        copied = back_up(Node.open(load_settings(config)), folder)
        console.print(f"Copied the ledger and {copied} new files to {folder}.", soft_wrap=True)


@app.command()
def evaluate(
    data_dir: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Labelled photographs.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="Where tables and plots go.")] = Path("evaluation"),
    method: Annotated[list[Method] | None, typer.Option(help="May be repeated; both if left out.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most photographs from each set.")] = None,
) -> None:
    """Measure accuracy on public data or a site's own."""
    from functools import partial

    from rich.progress import track

    from analysis import findings
    from evaluation import evaluate

    methods = [name for name in get_args(findings.Method) if not method or name in method]
    with terminal():
        try:
            typer.echo(evaluate(data_dir, out, methods, limit, partial(track, console=Console(stderr=True))))
        except ValueError as error:
            raise UserError(error) from error


@app.command()
def demo(
    out: Annotated[Path, typer.Option(file_okay=False, help="Where each run's folder goes.")] = Path("runs"),
    exit_when_done: Annotated[bool, typer.Option("--exit", help="Stop at the end, and leave no console.")] = False,
) -> None:
    """Start a node and an archive, send two simulated visits, and show the results."""
    from dicom_node.demo.run import run_demo

    with terminal() as console:
        run_demo(out, console, exit_when_done)
