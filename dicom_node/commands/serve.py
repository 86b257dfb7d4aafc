"""`retinode serve`: the receiver in this process, and workers that it starts again when they die."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from dicom_node.errors import UserError
from dicom_node.intake.receiver import start_receiver
from dicom_node.ledger import jobs
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work.broker import celery_app
from dicom_node.work.sweeper import Sweeper
from dicom_node.work.worker import work

log = logging.getLogger(__name__)

_STOP_SECONDS = 20
_RESTART_SECONDS = 1


def serve(settings: Settings, roles: Collection[str]) -> None:
    configure_logging()
    os.umask(0o077)
    for threads in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":  # inherited by the workers, which are one to a core
        os.environ.setdefault(threads, "1")
    node = Node.open(settings)
    try:
        node.prepare()
    except OSError as error:
        raise UserError(f"cannot use data_dir {settings.data_dir}: {error.strerror}") from error
    except OperationalError as error:
        raise UserError(f"cannot open the ledger: {error.orig}") from error

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []
    with ExitStack() as running, suppress(KeyboardInterrupt):
        running.callback(_stop, node, workers)
        if "receiver" in roles:
            sweeper = Sweeper(node, celery_app(node))
            running.callback(start_receiver(node, sweeper.wake).shutdown)
            sweeper.start()
        _supervise(node, workers, settings.workers if "worker" in roles else 0)


def _supervise(node: Node, workers: list[BaseProcess], wanted: int) -> None:
    while True:
        while len(workers) < wanted:
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(node.settings,))
            worker.start()
            workers.append(worker)
            log.info("Started worker %d", worker.pid)
        wait([worker.sentinel for worker in workers])
        time.sleep(_RESTART_SECONDS)
        for dead in [worker for worker in workers if not worker.is_alive()]:
            log.warning("Worker %d ended with code %s", dead.pid, dead.exitcode)
            workers.remove(dead)
            _release_jobs(node, dead)


def _stop(node: Node, workers: list[BaseProcess]) -> None:
    """Let each worker finish its job if it can. One that is cut short is done again after the next start."""
    deadline = time.monotonic() + _STOP_SECONDS
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
        worker.kill()
        worker.join()
        _release_jobs(node, worker)


def _release_jobs(node: Node, worker: BaseProcess) -> None:
    assert worker.pid
    with suppress(SQLAlchemyError), node.ledger.writing() as session:  # failing that, the leases run out
        jobs.release_all(session, jobs.holder_name(worker.pid))
