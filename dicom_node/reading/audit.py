"""The audit trail: who viewed, changed, signed or exported what. Rows are only ever added."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_node.ledger.console_tables import AuditRow

Action = Literal[
    "logged in",
    "logged out",
    "failed to log in",
    "changed an account",
    "listed",
    "searched",
    "viewed",
    "drafted",
    "signed",
    "withdrew",
    "reassigned",
    "released",
    "retried",
    "exported",
]
_SAME_VISIT_SECONDS = 300


@dataclass(frozen=True)
class Actor:
    name: str
    address: str


def record(session: Session, actor: Actor, action: Action, study_id: int | None = None, detail: str = "") -> None:
    session.add(
        AuditRow(
            at=time.time(), user=actor.name, address=actor.address, action=action, study_id=study_id, detail=detail
        )
    )


def just_recorded(session: Session, actor: Actor, action: Action, study_id: int | None, detail: str) -> bool:
    """Whether this would only repeat the actor's last entry, as each picture of a page does."""
    last = session.scalar(select(AuditRow).where(AuditRow.user == actor.name).order_by(AuditRow.id.desc()).limit(1))
    return (
        last is not None
        and (last.address, last.action, last.study_id, last.detail) == (actor.address, action, study_id, detail)
        and time.time() - last.at < _SAME_VISIT_SECONDS
    )


def entries(session: Session, user: str, study_id: int | None, before: int | None, limit: int) -> Sequence[AuditRow]:
    """The latest first."""
    query = select(AuditRow).order_by(AuditRow.id.desc()).limit(limit)
    if user:
        query = query.where(AuditRow.user == user)
    if study_id:
        query = query.where(AuditRow.study_id == study_id)
    if before:
        query = query.where(AuditRow.id < before)
    return session.scalars(query).all()
