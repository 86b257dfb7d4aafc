"""`retinode status`: what became of each study, and what is waiting."""

import time
from dataclasses import dataclass
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text
from sqlalchemy import func, or_, select
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from dicom_node import monitoring
from dicom_node.errors import UserError
from dicom_node.ledger import jobs
from dicom_node.ledger.outbox import UNDELIVERED
from dicom_node.ledger.tables import DeliveryRow, JobKind, JobRow, StudyRow
from dicom_node.node import Node

_MOST_PROBLEMS = 10
_ANALYSIS: tuple[JobKind, ...] = ("report", "publish")


@dataclass(frozen=True)
class StudyStatus:
    number: int
    """The study's number in the logs."""
    study_uid: str
    accession_number: str
    taken_at: datetime | None
    objects: int
    state: str
    """`receiving`, `analysing`, `undelivered`, `held` or `delivered`."""
    revision: int | None
    status: str | None
    outcome: str | None
    headline: str | None


@dataclass(frozen=True)
class NodeStatus:
    total_studies: int
    jobs: int
    undelivered: int
    problems: list[str]
    studies: list[StudyStatus]
    """The latest, and every older one that is unfinished."""


def read_status(node: Node, latest: int) -> NodeStatus:
    received = select(StudyRow.id).where(~StudyRow.fetched)
    shown = or_(
        StudyRow.id.in_(received.order_by(StudyRow.id.desc()).limit(latest)),
        StudyRow.id.in_(select(JobRow.subject).where(JobRow.kind.in_(_ANALYSIS))),
        StudyRow.id.in_(select(DeliveryRow.study_id).where(UNDELIVERED)),
    )
    rows = select(StudyRow).where(shown, ~StudyRow.fetched).order_by("id")
    try:
        with node.ledger.reading() as session:
            return NodeStatus(
                total_studies=session.scalar(select(func.count()).select_from(received.subquery())) or 0,
                jobs=session.scalar(select(func.count(JobRow.id))) or 0,
                undelivered=session.scalar(select(func.count(DeliveryRow.id)).where(UNDELIVERED)) or 0,
                problems=[*monitoring.faults(node, session), *_problems(session)],
                studies=[_study(session, row) for row in session.scalars(rows)],
            )
    except DatabaseError as error:
        cause = f"cannot read the ledger of {node.settings.data_dir} ({error.orig})"
        raise UserError(f"{cause}: has `retinode serve` run with this configuration?") from error


def print_status(status: NodeStatus, console: Console) -> None:
    table = Table("Study", "Accession", "Taken", "Objects", "State", "Outcome", box=None)
    for study in status.studies:
        outcome = f"{study.headline} (revision {study.revision}, {study.status})" if study.revision else ""
        cells = study.number, study.accession_number, study.taken_at and study.taken_at.date(), study.objects
        table.add_row(*(Text(str(cell or "")) for cell in (*cells, study.state, outcome)))
    if status.studies:
        console.print(table)
    console.print(f"Studies: {status.total_studies}. Jobs: {status.jobs}. Undelivered results: {status.undelivered}.")
    for problem in status.problems:
        console.print(problem, style="red")


def _study(session: Session, study: StudyRow) -> StudyStatus:
    waiting = [delivery for delivery in study.deliveries if not delivery.delivered_at]
    if any(jobs.find(session, kind, study.id) for kind in _ANALYSIS):
        state = "receiving" if study.quiet_at > time.time() else "analysing"
    elif waiting:
        state = "held" if all(delivery.held for delivery in waiting) else "undelivered"
    else:
        state = "delivered"
    last = study.revisions[-1] if study.revisions else None
    result = (last.number, last.status, last.outcome, last.headline) if last else (None, None, None, None)
    return StudyStatus(
        study.id, study.uid, study.accession_number, study.taken_at, len(study.instances), state, *result
    )


def _problems(session: Session) -> list[str]:
    failing = session.scalars(select(JobRow).where(JobRow.error.is_not(None)).limit(_MOST_PROBLEMS))
    problems = [f"Job {job.kind} {job.subject} will be tried again: {job.error}" for job in failing]
    refusals = select(DeliveryRow.error, func.count()).where(UNDELIVERED, DeliveryRow.error.is_not(None))
    problems += [f"Refused results ({n}): {error}" for error, n in session.execute(refusals.group_by("error"))]
    cause = StudyRow.search_error
    searches = session.execute(select(cause, func.count()).where(cause.is_not(None)).group_by(cause))
    problems += [f"Studies without their prior ({n}): {error}" for error, n in searches]
    if held := session.scalar(select(func.count()).where(UNDELIVERED, DeliveryRow.held)):
        problems.append(f"HL7 messages held ({held}): give the accession number with `retinode retry N --accession`")
    return problems
