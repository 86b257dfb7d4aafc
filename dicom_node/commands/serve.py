"""`retinode serve`: the receiver in this process, and the workers and the console in processes of their own."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Collection
from contextlib import ExitStack, suppress

from sqlalchemy import delete
from sqlalchemy.exc import SQLAlchemyError

from dicom_node.errors import UserError
from dicom_node.intake.receiver import start_receiver
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import JobRow
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Console
from dicom_node.supervision import Child, supervise
from dicom_node.tls import server_context
from dicom_node.work.broker import celery_app
from dicom_node.work.sweeper import Sweeper

log = logging.getLogger(__name__)


def serve(node: Node, roles: Collection[str]) -> None:
    settings = node.settings
    configure_logging(json=settings.log_format == "json")
    # The workers inherit these. They are one to a core, and a second heap for their threads would hold 100 MB.
    for count in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX":
        os.environ.setdefault(count, "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    children = []
    with suppress(KeyboardInterrupt), ExitStack() as running:
        if "console" in roles:
            listener = running.enter_context(_listen(settings.console))
            children.append(Child("console", "dicom_node.console.server:serve_console", (settings, listener)))
        if "receiver" in roles:
            sweeper = Sweeper(node, celery_app(node))
            running.callback(start_receiver(node, sweeper.wake).shutdown)
            sweeper.start()
        if "worker" in roles:
            with suppress(SQLAlchemyError), node.ledger.writing() as session:  # the disk may be full
                jobs.release_abandoned(session)
            start_retention(node)
            children += [Child("worker", "dicom_node.work.worker:work", (settings,))] * settings.workers
        gc.freeze()  # pynetdicom calls for a full collection every so often, during which cameras wait
        supervise(node, children)
    log.info("Stopped")


def start_retention(node: Node) -> None:
    if node.settings.storage.retention_days:
        with node.ledger.writing() as session:
            session.execute(delete(JobRow).where(JobRow.kind == "retain"))
            jobs.schedule(session, "retain", 0)


def _listen(console: Console) -> socket.socket:
    """Here, so that a port in use or a bad certificate stops the start with a clear error."""
    if console.tls:
        server_context(console.tls)
    try:
        family = socket.AF_INET6 if ":" in console.host else socket.AF_INET
        listener = socket.create_server((console.host, console.port), family=family)
    except OSError as error:
        raise UserError(f"the console cannot listen on {console.host}:{console.port}: {error.strerror}") from error
    log.info("The console is at %s://%s:%d", "https" if console.tls else "http", console.host, console.port)
    return listener
