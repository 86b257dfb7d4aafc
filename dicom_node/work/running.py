"""Running one job under a lease, and what happens when it fails."""

import errno
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from dicom_node.errors import Refused, Unreachable, UserError
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease, LeaseLost
from dicom_node.ledger.tables import JobKind
from dicom_node.node import Node
from dicom_node.work.committing import ask_commitment, confirm_commitment
from dicom_node.work.delivering import deliver
from dicom_node.work.examining import examine_instance, give_up_examining
from dicom_node.work.fetching import search
from dicom_node.work.publishing import publish, publish_report_only
from dicom_node.work.reporting import give_up_reporting, report_study
from dicom_node.work.retaining import retain

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 5
_LONGEST_WAIT = 30  # seconds


@dataclass(frozen=True)
class _Job:
    run: Callable[[Node, Lease], None]
    give_up: Callable[[Node, Lease], None]
    """Runs instead once the attempts are spent, whether they raised or killed their worker."""
    time_limit: float
    """Seconds, after which it is taken to hang."""


JOBS: dict[JobKind, _Job] = {
    "examine": _Job(examine_instance, give_up_examining, 300),
    "report": _Job(report_study, give_up_reporting, 1800),
    "search": _Job(search, search, 1800),
    "publish": _Job(publish, publish_report_only, 1800),
    "deliver": _Job(deliver, deliver, 1800),
    "commit": _Job(ask_commitment, ask_commitment, 300),
    "confirm": _Job(confirm_commitment, confirm_commitment, 1800),
    "retain": _Job(retain, retain, 1800),
}


def run_job(node: Node, kind: JobKind, subject: int) -> None:
    with node.ledger.writing() as session:
        lease = jobs.claim(session, kind, subject, jobs.holder_name(os.getpid()))
    if lease is None:
        return
    job = JOBS[kind]
    try:
        with _kept_alive(node, lease, job.time_limit):
            (job.run if lease.attempt <= MOST_ATTEMPTS else job.give_up)(node, lease)
    except LeaseLost:
        log.warning("A job went to another worker", extra={"job": kind, "subject": subject})
    except Exception as error:
        _retry_later(node, lease, error)


def _retry_later(node: Node, lease: Lease, error: Exception) -> None:
    named = isinstance(error, Refused | Unreachable | UserError | OSError)
    message = str(error) if named else type(error).__name__
    log.error("A job failed: %s", message, extra={"job": lease.kind, "subject": lease.subject}, exc_info=not named)
    # A full disk or a lost database says nothing about the photograph, so it uses up no attempt.
    blameless = isinstance(error, OperationalError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    wait = _LONGEST_WAIT / 2 if blameless else jobs.back_off(lease.attempt - 1, _LONGEST_WAIT)
    with node.ledger.writing() as session:
        jobs.postpone(session, lease, time.time() + wait, attempts=lease.attempt - blameless, error=message)


@contextmanager
def _kept_alive(node: Node, lease: Lease, time_limit: float) -> Iterator[None]:
    done, deadline = Event(), time.monotonic() + time_limit

    def renew() -> None:
        while not done.wait(min(jobs.LEASE_SECONDS / 6, time_limit)):
            if time.monotonic() > deadline:
                log.error("A job hangs, so its worker ends", extra={"job": lease.kind, "subject": lease.subject})
                os._exit(1)  # nothing else stops a stuck decoder
            try:
                with node.ledger.writing() as session:
                    jobs.renew(session, lease)
            except LeaseLost, SQLAlchemyError:
                continue  # the job finds out when it tries to record its result

    heartbeat = Thread(target=renew, daemon=True)
    heartbeat.start()
    try:
        yield
    finally:
        done.set()
        heartbeat.join()
