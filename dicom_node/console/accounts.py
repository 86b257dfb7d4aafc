"""Users and their passwords."""

import re
import secrets
import unicodedata
from collections.abc import Collection
from functools import cache
from hashlib import sha256
from threading import Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dicom_node.errors import UserError
from dicom_node.ledger.console_tables import AttemptRow, LoginRow, UserRow

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256
_FEWEST_DISTINCT_CHARACTERS = 5
_NAME = re.compile(r"\w[\w.@-]{0,63}")
_LONGEST_FULL_NAME = 64  # bytes, as in a DICOM person name

_hasher = PasswordHasher()
_hashing = Semaphore(2)  # each hash takes 64 MB


def canonical(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def find(session: Session, name: str) -> UserRow | None:
    name = canonical(name)
    return session.scalar(select(UserRow).where(UserRow.name == name)) if _NAME.fullmatch(name) else None


def any_exist(session: Session) -> bool:
    return session.scalar(select(UserRow.id).limit(1)) is not None


def add(session: Session, name: str, full_name: str, roles: Collection[str], password_hash: str) -> UserRow:
    name = canonical(name)
    if not _NAME.fullmatch(name):
        raise UserError("a user name is 1 to 64 letters, digits or . _ @ - and begins with a letter or digit")
    if find(session, name):
        raise UserError(f"there is already a user called {name}")
    user = UserRow(name=name, password_hash=password_hash)
    set_full_name(user, full_name)
    set_roles(user, roles)
    session.add(user)
    return user


def set_full_name(user: UserRow, full_name: str) -> None:
    """It goes on signed reports, so it must fit DICOM."""
    full_name = " ".join(full_name.split())
    if not 0 < len(full_name.encode()) <= _LONGEST_FULL_NAME or not full_name.isprintable():
        raise UserError(f"a full name is printable text of 1 to {_LONGEST_FULL_NAME} bytes")
    if set(full_name) & set("\\=") or full_name.count("^") > 4:
        raise UserError("a full name cannot hold \\ or =, or more than four ^")
    user.full_name = full_name


def set_roles(user: UserRow, roles: Collection[str]) -> None:
    user.is_reader, user.is_administrator = "reader" in roles, "administrator" in roles


def roles_of(user: UserRow) -> list[str]:
    return [role for role, held in (("reader", user.is_reader), ("administrator", user.is_administrator)) if held]


def set_password(session: Session, user: UserRow, password_hash: str) -> None:
    user.password_hash = password_hash
    shut_out(session, user)


def shut_out(session: Session, user: UserRow) -> None:
    """End the user's sessions, and forget the failed attempts that may be locking the account."""
    session.execute(delete(LoginRow).where(LoginRow.user_id == user.id))
    session.execute(delete(AttemptRow).where(AttemptRow.name_digest == digest(user.name)))


def hash_password(password: str) -> str:
    password = unicodedata.normalize("NFKC", password)
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise UserError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    if len(set(password)) < _FEWEST_DISTINCT_CHARACTERS:
        raise UserError(f"a password has at least {_FEWEST_DISTINCT_CHARACTERS} different characters")
    with _hashing:
        return _hasher.hash(password)


def is_password_of(user: UserRow | None, password: str) -> bool:
    """Takes as long for a user who does not exist."""
    with _hashing:
        try:
            return _hasher.verify(user.password_hash if user else _decoy(), unicodedata.normalize("NFKC", password))
        except VerificationError:
            return False


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_hex())
