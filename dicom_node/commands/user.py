"""`retinode user`: the console's accounts. The imports that are slow wait until a command runs."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicom_node.commands.terminal import Config, open_node, terminal
from dicom_node.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from dicom_node.ledger.console_tables import UserRow

app = typer.Typer(help="Manage who may log in to the console.", no_args_is_help=True, rich_markup_mode=None)


class Role(StrEnum):
    reader = "reader"
    administrator = "administrator"


Name = Annotated[str, typer.Argument(help="What the person logs in with.")]
Roles = Annotated[list[Role] | None, typer.Option("--role", help="May be repeated. Only a reader signs.")]
FullName = Annotated[str | None, typer.Option(help="As it appears on signed reports.")]


@app.command()
def add(name: Name, full_name: FullName = None, role: Roles = None, config: Config = None) -> None:
    """Add a user, a reader unless told otherwise. The password is asked for, or read from standard input."""
    from dicom_node.console import accounts

    with terminal() as console:
        password_hash = accounts.hash_password(_ask_password())
        with open_node(config).ledger.writing() as session:
            user = accounts.add(session, name, full_name or name, role or [Role.reader], password_hash)
            done = _audited(session, user, f"added as {' and '.join(accounts.roles_of(user))}")
        console.print(done)


@app.command("list")
def list_users(config: Config = None) -> None:
    """List the users."""
    from rich.table import Table
    from rich.text import Text
    from sqlalchemy import select

    from dicom_node.console import accounts
    from dicom_node.ledger.console_tables import UserRow

    table = Table("User", "Full name", "Roles", "State", box=None)
    with terminal() as console:
        with open_node(config).ledger.writing() as session:
            users = session.scalars(select(UserRow).order_by(UserRow.name)).all()
        for user in users:
            state = "enabled" if user.is_enabled else "disabled"
            table.add_row(*map(Text, (user.name, user.full_name, ", ".join(accounts.roles_of(user)), state)))
        console.print(table if users else "There are no users. Add one with `retinode user add NAME`.")


@app.command()
def password(name: Name, config: Config = None) -> None:
    """Set a new password. It ends the user's sessions and lifts a lock after failed attempts."""
    from dicom_node.console import accounts

    with terminal():
        password_hash = accounts.hash_password(_ask_password())
    with _changing(config, name, "new password") as (session, user):
        accounts.set_password(session, user, password_hash)


@app.command()
def change(name: Name, full_name: FullName = None, role: Roles = None, config: Config = None) -> None:
    """Replace a user's full name or roles."""
    from dicom_node.console import accounts

    changes = [*([f"now called {full_name}"] if full_name else []), *([f"now {' and '.join(role)}"] if role else [])]
    with _changing(config, name, ", ".join(changes)) as (_, user):
        if not changes:
            raise UserError("nothing to change: give --full-name or --role")
        accounts.set_full_name(user, full_name or user.full_name)
        accounts.set_roles(user, role or accounts.roles_of(user))


@app.command()
def disable(name: Name, config: Config = None) -> None:
    """Shut a user out at once. Users are never deleted, because the audit trail names them."""
    _set_enabled(config, name, enabled=False)


@app.command()
def enable(name: Name, config: Config = None) -> None:
    """Let a disabled or locked user log in again."""
    _set_enabled(config, name, enabled=True)


def _set_enabled(config: Path | None, name: str, *, enabled: bool) -> None:
    from dicom_node.console import accounts

    with _changing(config, name, "enabled" if enabled else "disabled") as (session, user):
        user.is_enabled = enabled
        accounts.shut_out(session, user)


def _ask_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UserError("the password on standard input is not UTF-8") from None


@contextmanager
def _changing(config: Path | None, name: str, what: str) -> Iterator[tuple[Session, UserRow]]:
    from dicom_node.console import accounts

    with terminal() as console:
        with open_node(config).ledger.writing() as session:
            user = accounts.find(session, name)
            if user is None:
                raise UserError(f"there is no user called {name}")
            yield session, user
            done = _audited(session, user, what)
        console.print(done)


def _audited(session: Session, user: UserRow, what: str) -> str:
    from dicom_node.reading import audit

    detail = f"{user.name}: {what}"
    audit.record(session, audit.Actor(f"({getpass.getuser()})", "command line"), "changed an account", detail=detail)
    return detail
