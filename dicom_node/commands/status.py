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

from dicom_node.errors import UserError
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import DeliveryRow, DocumentRow, JobRow, RevisionRow, StudyRow
from dicom_node.node import Node

_STALLED_SECONDS = 60
_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class StudyStatus:
    number: int
    """The study's number in the logs."""
    study_uid: str
    accession_number: str
    taken_at: datetime | None
    objects: int
    state: str
    """`receiving`, `analysing`, `undelivered` or `delivered`."""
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
    undelivered = DeliveryRow.delivered_at.is_(None)
    shown = or_(
        StudyRow.id.in_(select(StudyRow.id).order_by(StudyRow.id.desc()).limit(latest)),
        StudyRow.id.in_(select(JobRow.subject).where(JobRow.kind == "report")),
        StudyRow.id.in_(select(RevisionRow.study_id).join(DocumentRow).join(DeliveryRow).where(undelivered)),
    )
    try:
        with node.ledger.reading() as session:
            return NodeStatus(
                total_studies=session.scalar(select(func.count(StudyRow.id))) or 0,
                jobs=session.scalar(select(func.count(JobRow.id))) or 0,
                undelivered=session.scalar(select(func.count(DeliveryRow.id)).where(undelivered)) or 0,
                problems=_problems(session),
                studies=[_study(session, row) for row in session.scalars(select(StudyRow).where(shown).order_by("id"))],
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
    deliveries = (d for revision in study.revisions for document in revision.documents for d in document.deliveries)
    if jobs.find(session, "report", study.id):
        state = "receiving" if study.quiet_at > time.time() else "analysing"
    else:
        state = "delivered" if all(delivery.delivered_at for delivery in deliveries) else "undelivered"
    last = study.revisions[-1] if study.revisions else None
    result = (last.number, last.status, last.outcome, last.headline) if last else (None, None, None, None)
    accession = study.header.accession_number
    return StudyStatus(study.id, study.uid, accession, study.taken_at, len(study.instances), state, *result)


def _problems(session: Session) -> list[str]:
    now = time.time()
    failing = session.scalars(select(JobRow).where(JobRow.error.is_not(None)).limit(_MOST_PROBLEMS))
    problems = [f"Job {job.kind} {job.subject} will be tried again: {job.error}" for job in failing]
    refusals = select(DeliveryRow.error, func.count()).where(
        DeliveryRow.delivered_at.is_(None), DeliveryRow.refusals > 0
    )
    problems += [
        f"Refused results ({n}): {error}" for error, n in session.execute(refusals.group_by(DeliveryRow.error))
    ]
    oldest = session.scalar(select(func.min(JobRow.due_at)).where(JobRow.leased_until < now))
    if oldest and now - oldest > _STALLED_SECONDS:
        problems.append(f"A job has waited {(now - oldest) / 60:.0f} min: are the workers and the broker running?")
    return problems
