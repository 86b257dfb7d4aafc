"""Logging in, and the sessions that follow. The ledger holds only a digest of each cookie."""

import secrets
import time

from sqlalchemy import ColumnElement, delete, func, or_, select, update
from sqlalchemy.orm import Session

from dicom_node.console import accounts
from dicom_node.ledger.console_tables import AttemptRow, LoginRow, UserRow
from dicom_node.node import Node
from dicom_node.reading import audit

THROTTLE_MINUTES = 15
MOST_FAILURES_FOR_A_NAME = 5
MOST_FAILURES_FROM_AN_ADDRESS = 50
_ACTIVITY_STEP_SECONDS = 20  # so that not every request writes


class WrongPassword(Exception):
    pass


class Throttled(Exception):
    pass


def check_password(node: Node, name: str, password: str, address: str) -> UserRow:
    """The attempt counts before it is checked, so that guessing in parallel gains nothing."""
    of_name = accounts.digest(accounts.canonical(name))
    with node.ledger.writing() as session:
        session.execute(delete(AttemptRow).where(AttemptRow.at < time.time() - 60 * THROTTLE_MINUTES))
        if (
            _attempts(session, AttemptRow.name_digest == of_name) >= MOST_FAILURES_FOR_A_NAME
            or _attempts(session, AttemptRow.address == address) >= MOST_FAILURES_FROM_AN_ADDRESS
        ):
            raise Throttled
        session.add(AttemptRow(name_digest=of_name, address=address, at=time.time()))
        user = accounts.find(session, name)
    is_right = accounts.is_password_of(user, password)
    with node.ledger.writing() as session:
        current = accounts.find(session, name)  # it may have been disabled or reset meanwhile
        if is_right and user and current and current.is_enabled and current.password_hash == user.password_hash:
            session.execute(delete(AttemptRow).where(AttemptRow.name_digest == of_name))
            return current
        audit.record(session, audit.Actor(user.name if user else "(unknown)", address), "failed to log in")
    raise WrongPassword


def start(node: Node, user: UserRow, address: str) -> str:
    """Open a session, and return its cookie."""
    token, now = secrets.token_urlsafe(32), time.time()
    with node.ledger.writing() as session:
        session.execute(delete(LoginRow).where(_expired(node)))
        tokens = {"token_digest": accounts.digest(token), "csrf_token": secrets.token_urlsafe(32)}
        session.add(LoginRow(user_id=user.id, started_at=now, active_at=now, **tokens))
        audit.record(session, audit.Actor(user.name, address), "logged in")
    return token


def find(node: Node, token: str) -> LoginRow | None:
    with node.ledger.reading() as session:
        login = session.scalar(select(LoginRow).where(LoginRow.token_digest == accounts.digest(token), ~_expired(node)))
    return login if login and login.user.is_enabled else None


def keep_alive(node: Node, login: LoginRow) -> None:
    if time.time() - login.active_at > _ACTIVITY_STEP_SECONDS:
        with node.ledger.writing() as session:
            session.execute(update(LoginRow).where(LoginRow.id == login.id).values(active_at=time.time()))


def end(node: Node, login: LoginRow, address: str) -> None:
    with node.ledger.writing() as session:
        session.execute(delete(LoginRow).where(LoginRow.id == login.id))
        audit.record(session, audit.Actor(login.user.name, address), "logged out")


def _attempts(session: Session, condition: ColumnElement[bool]) -> int:
    return session.scalar(select(func.count(AttemptRow.id)).where(condition)) or 0


def _expired(node: Node) -> ColumnElement[bool]:
    console, now = node.settings.console, time.time()
    idle = LoginRow.active_at < now - 60 * console.idle_minutes
    return or_(idle, LoginRow.started_at < now - 3600 * console.session_hours)
