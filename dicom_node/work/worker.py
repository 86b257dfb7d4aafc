"""One Celery worker, in a process of its own so that a crashing decoder takes nothing else with it."""

import multiprocessing
import os
import signal
import tempfile
from threading import Thread

from celery import signals

from dicom_node.ledger import jobs
from dicom_node.ledger.tables import JobKind
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work.broker import celery_app, task_name
from dicom_node.work.sweeper import Sweeper


def work(settings: Settings) -> None:
    import cv2  # here, so that the supervising process need not load the analysis

    from dicom_node.work.running import JOBS, run_job

    cv2.setNumThreads(1)  # workers are one to a core
    configure_logging()
    signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery would set up its own
    node = Node.open(settings)
    tempfile.tempdir = str(node.store.incoming)
    app = celery_app(node)
    sweeper = Sweeper(node, app)

    def register(kind: JobKind) -> None:
        def task(subject: int) -> None:
            run_job(node, kind, subject)
            sweeper.wake()

        app.task(task, name=task_name(kind))

    for kind in JOBS:
        register(kind)
    sweeper.start()
    Thread(target=_end_with_supervisor, daemon=True).start()
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    app.Worker(hostname=jobs.holder_name(os.getpid()), pool="solo", concurrency=1, **options).start()


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
