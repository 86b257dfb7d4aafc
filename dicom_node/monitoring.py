"""Health and Prometheus metrics. They are read from the ledger, so any one process speaks for every host."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from dicom_node.ledger import outbox
from dicom_node.ledger.tables import DeliveryRow, InstanceRow, JobRow, RevisionRow, StudyRow
from dicom_node.node import Node

STALLED_SECONDS = 300


@dataclass(frozen=True)
class Gauge:
    name: str
    meaning: str
    value: float
    labels: dict[str, str] = field(default_factory=dict)


def queue_age(session: Session) -> float:
    """How long the oldest job that no worker has taken has been due."""
    now = time.time()
    oldest = session.scalar(select(func.min(JobRow.due_at)).where(JobRow.leased_until < now))
    return max(0.0, now - oldest) if oldest is not None else 0.0


def faults(node: Node, session: Session) -> list[str]:
    """What keeps the node itself from its work. A peer's outage is not among them."""
    found = []
    if node.room() < 0:
        found.append("Free space is below the floor, so photographs are refused")
    if (age := queue_age(session)) > STALLED_SECONDS:
        found.append(f"A job has waited {age / 60:.0f} min: are the workers and the broker running, and enough?")
    return found


def gauges(node: Node, session: Session) -> Iterator[Gauge]:
    def count(table: type, *conditions: ColumnElement[bool]) -> int:
        return session.scalar(select(func.count()).select_from(table).where(*conditions)) or 0

    failed, searching = InstanceRow.state == "failed", StudyRow.search_due_at.is_not(None)
    held, uncommitted = outbox.UNDELIVERED & DeliveryRow.held, DeliveryRow.commit_due_at.is_not(None)
    yield Gauge("queue_age_seconds", "How long the oldest waiting job has been due", queue_age(session))
    yield Gauge("jobs", "Jobs waiting or running", count(JobRow))
    yield Gauge("jobs_failing", "Jobs whose last attempt failed", count(JobRow, JobRow.error.is_not(None)))
    yield Gauge("studies", "Studies received", count(StudyRow, ~StudyRow.fetched))
    yield Gauge("photographs_failed", "Photographs whose analysis failed", count(InstanceRow, failed))
    yield Gauge("prior_searches", "Unfinished searches of the PACS", count(StudyRow, searching))
    yield Gauge("held_messages", "Messages waiting for an accession number", count(DeliveryRow, held))
    yield Gauge("uncommitted", "Objects awaiting storage commitment", count(DeliveryRow, uncommitted))
    yield Gauge("room_bytes", "Free space above the floor", node.room())
    for destination in outbox.DESTINATIONS:
        waiting = select(func.count(), func.min(DeliveryRow.queued_at)).where(outbox.UNDELIVERED, ~DeliveryRow.held)
        number, oldest = session.execute(waiting.where(DeliveryRow.destination == destination)).one()
        labels, age = {"destination": str(destination)}, time.time() - oldest if oldest else 0
        yield Gauge("undelivered", "Objects and messages in the outbox", number, labels)
        yield Gauge("undelivered_age_seconds", "Age of the oldest in the outbox", age, labels)
    issued = select(RevisionRow.status, RevisionRow.outcome, func.count()).group_by("status", "outcome")
    for status, outcome, number in session.execute(issued):
        yield Gauge("revisions", "Revisions issued", number, {"status": status, "outcome": outcome})
