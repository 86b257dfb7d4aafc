"""Calls a worker for each job that is due. Every process has a sweeper, and any one is enough."""

import logging
import time
from threading import Event, Thread

from celery import Celery
from kombu.connection import Connection

from dicom_node.ledger import jobs
from dicom_node.node import Node
from dicom_node.work.broker import queue_length, task_name

log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0
_REST_SECONDS = 0.1  # so that a burst of photographs shares one sweep
_MOST_QUEUED = 16
"""A backlog waits in the ledger, in order of urgency, so ringing again can never flood the broker."""


class Sweeper(Thread):
    def __init__(self, node: Node, app: Celery) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._node, self._app, self._woken = node, app, Event()

    def wake(self) -> None:
        """Sweep now, because the ledger changed."""
        self._woken.set()

    def run(self) -> None:
        while True:
            try:
                with self._app.connection_for_write() as connection:
                    while True:
                        self._woken.clear()
                        idle = self.sweep(connection)
                        time.sleep(rest := max(0, min(idle, _REST_SECONDS)))
                        self._woken.wait(idle - rest)
            except Exception as error:  # the broker or the database is away, and the jobs wait for it
                log.warning("Cannot call the workers: %s: %s", type(error).__name__, error)
                time.sleep(jobs.RING_AGAIN_SECONDS)

    def sweep(self, connection: Connection) -> float:
        """Ring for what is due, and return the seconds until more is."""
        with self._node.ledger.reading() as session:
            next_due = jobs.next_due_at(session) or float("inf")
            anything_due = session.scalar(jobs.to_ring().limit(1))
        if anything_due:
            self._ring(connection)
        return min(_IDLE_SECONDS, next_due - time.time())

    def _ring(self, connection: Connection) -> None:
        room = _MOST_QUEUED - queue_length(self._app, connection)
        if room <= 0:
            return
        with self._node.ledger.writing() as session:
            due = session.scalars(jobs.to_ring().limit(room)).all()
            for job in due:
                job.rung_at = time.time()
        for job in due:
            self._app.send_task(
                task_name(job.kind), [job.subject], connection=connection, retry=False, ignore_result=True
            )
