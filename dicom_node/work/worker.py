"""One Celery worker, in a process of its own so that a crashing decoder takes nothing else with it."""

import logging
import os
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread

import cv2
from celery import Celery, signals
from sqlalchemy.exc import SQLAlchemyError

from dicom_node.ledger import jobs
from dicom_node.ledger.tables import JobKind
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.supervision import end_with_supervisor
from dicom_node.work.broker import celery_app, queue_length, task_name
from dicom_node.work.running import JOBS, run_job
from dicom_node.work.sweeper import Sweeper
from reports import load_standard

log = logging.getLogger(__name__)

_WATCH_SECONDS, _MOST_MISSES = 10, 3


@dataclass
class _Activity:
    started: int = 0
    finished: int = 0


def work(settings: Settings) -> None:
    cv2.setNumThreads(1)  # workers are one to a core
    configure_logging(json=settings.log_format == "json")
    signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery would set up its own
    node = Node.open(settings)
    tempfile.tempdir = str(node.store.incoming)
    app = celery_app(node)
    sweeper, activity = Sweeper(node, app), _Activity()

    def register(kind: JobKind) -> None:
        def task(subject: int) -> None:
            activity.started += 1
            try:
                run_job(node, kind, subject)
            except SQLAlchemyError as error:  # Celery would log its text, in which the database may quote a row
                log.error("Cannot write to the ledger (%s)", type(error).__name__, extra={"job": kind})
            finally:
                activity.finished += 1
                sweeper.wake()

        app.task(task, name=task_name(kind))

    for kind in JOBS:
        register(kind)
    load_standard()
    sweeper.start()
    Thread(target=end_with_supervisor, daemon=True).start()
    Thread(target=_end_if_deaf, args=(app, activity), daemon=True).start()
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    # Celery's event loop may never notice that Redis was restarted. Its plain loop does.
    app.Worker(hostname=jobs.holder_name(os.getpid()), pool="solo", use_eventloop=False, **options).start()


def _end_if_deaf(app: Celery, activity: _Activity) -> None:
    """A connection that dies silently leaves a worker idle beside a waiting queue."""
    misses = 0
    while misses < _MOST_MISSES:
        finished, waiting = activity.finished, 0
        time.sleep(_WATCH_SECONDS)
        with suppress(Exception), app.connection_for_write() as connection:  # the sweeper reports a broker that is down
            waiting = queue_length(app, connection)
        misses = misses + 1 if waiting and activity.started == finished else 0
    log.error("This worker no longer hears the broker, so it ends")
    os._exit(1)
