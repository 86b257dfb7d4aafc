"""Jobs and their leases. A job whose worker dies becomes due again when its lease runs out."""

import socket
import time
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Select, bindparam, case, exists, func, select, update
from sqlalchemy.orm import Session

from dicom_node.ledger.tables import JobKind, JobRow

LEASE_SECONDS = 30
RING_AGAIN_SECONDS = 5
"""How long after ringing for a job that no one took, the message counts as lost."""

# Finishing a study comes before starting on more photographs.
_ORDER: tuple[JobKind, ...] = ("confirm", "deliver", "publish", "report", "search", "examine", "commit", "retain")
_URGENCY = case({kind: place for place, kind in enumerate(_ORDER)}, value=JobRow.kind)
_FIND = select(JobRow).where(JobRow.kind == bindparam("kind"), JobRow.subject == bindparam("subject"))


class LeaseLost(Exception):
    """Another worker has the job now, so this one's work must not be recorded."""


@dataclass(frozen=True)
class Lease:
    kind: JobKind
    subject: int
    holder: str
    requests: int
    attempt: int


def holder_name(pid: int) -> str:
    return f"{pid}@{socket.gethostname()}"


def find(session: Session, kind: JobKind, subject: int) -> JobRow | None:
    return session.scalar(_FIND, {"kind": kind, "subject": subject})


def schedule(session: Session, kind: JobKind, subject: int, due_at: float | None = None) -> None:
    """Have a job run at `due_at` or at once, even if it is running now."""
    due_at = time.time() if due_at is None else due_at
    if job := find(session, kind, subject):
        job.due_at, job.requests = due_at, job.requests + 1
    else:
        session.add(JobRow(kind=kind, subject=subject, due_at=due_at))


def call(session: Session, kind: JobKind, subject: int) -> None:
    """Have a job that serves a queue run now, unless its peer is down: it then comes round by itself."""
    job = find(session, kind, subject)
    if not (job and job.error):
        schedule(session, kind, subject)


def to_ring() -> Select[JobRow]:
    """The jobs that a worker should be called for, the most urgent first."""
    now = time.time()
    waiting = JobRow.due_at <= now, JobRow.leased_until <= now, JobRow.rung_at <= now - RING_AGAIN_SECONDS
    return select(JobRow).where(*waiting).order_by(_URGENCY, JobRow.due_at)


def any_waiting(session: Session) -> bool:
    """Whether a job lacks a worker. If none does, a core is probably free."""
    now = time.time()
    return bool(session.scalar(select(exists().where(JobRow.due_at <= now, JobRow.leased_until <= now))))


def next_due_at(session: Session) -> float | None:
    return session.scalar(select(func.min(JobRow.due_at)).where(JobRow.due_at > time.time()))


def claim(session: Session, kind: JobKind, subject: int, holder: str) -> Lease | None:
    """Take a job, unless it is done, not due or taken."""
    now, job = time.time(), find(session, kind, subject)
    if job is None:
        return None
    job.rung_at = 0
    if job.due_at > now or job.leased_until > now:
        return None
    job.holder, job.leased_until, job.attempts = holder, now + LEASE_SECONDS, job.attempts + 1
    return Lease(kind, subject, holder, job.requests, job.attempts)


def renew(session: Session, lease: Lease) -> None:
    _held(session, lease).leased_until = time.time() + LEASE_SECONDS


def finish(session: Session, lease: Lease) -> bool:
    """Settle a job, in the transaction that records its result. False if it has been asked for again meanwhile."""
    job = _held(session, lease)
    if settled := job.requests == lease.requests:
        session.delete(job)
    else:
        postpone(session, lease, job.due_at)
    session.flush()
    return settled


def continue_at(session: Session, lease: Lease, due_at: float | None) -> None:
    """Hand back a job that serves a queue, or finish it if the queue is empty."""
    if due_at is None:
        finish(session, lease)
    else:
        postpone(session, lease, due_at)


def postpone(session: Session, lease: Lease, due_at: float, *, attempts: int = 0, error: str | None = None) -> None:
    """Hand a job back until `due_at`, or until the time asked for meanwhile."""
    job = _held(session, lease)
    if job.requests == lease.requests:
        job.due_at = due_at
    job.holder, job.leased_until, job.attempts, job.error = None, 0, attempts, error


def release_all(session: Session, holder: str) -> None:
    """Free what a worker that is known to be dead held."""
    session.execute(update(JobRow).where(JobRow.holder == holder).values(holder=None, leased_until=0))


def release_abandoned(session: Session) -> None:
    """Free what this host's dead processes held, so that a restart need not wait for their leases."""
    for holder in set(session.scalars(select(JobRow.holder))):
        pid = int(holder.partition("@")[0]) if holder else 0
        if holder and holder == holder_name(pid) and not Path(f"/proc/{pid}").exists():
            release_all(session, holder)


def _held(session: Session, lease: Lease) -> JobRow:
    job = find(session, lease.kind, lease.subject)
    if job is None or job.holder != lease.holder:
        raise LeaseLost
    return job


def back_off(failures: int, longest: float) -> float:
    """Seconds to wait: 1, 2, 4 and so on, up to `longest`."""
    return min(2.0 ** min(failures, 32), longest)
