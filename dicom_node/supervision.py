"""Child processes that are started again when they die, and that end with their supervisor."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name

from sqlalchemy.exc import SQLAlchemyError

from dicom_node.ledger import jobs
from dicom_node.node import Node

log = logging.getLogger(__name__)

STOP_SECONDS = 20
_RESTART_SECONDS = 1


@dataclass(frozen=True)
class Child:
    role: str
    function: str
    """As `module:name`, so that the supervisor need not load what its children do."""
    arguments: tuple[object, ...]

    def run(self) -> None:
        function: Callable[..., None] = resolve_name(self.function)
        with suppress(KeyboardInterrupt):
            function(*self.arguments)


def supervise(node: Node, children: Sequence[Child]) -> None:
    """Until interrupted."""
    running: dict[BaseProcess, Child] = {}

    def start(child: Child) -> None:
        process = multiprocessing.get_context("spawn").Process(target=child.run)
        process.start()
        running[process] = child
        log.info("Started %s %d", child.role, process.pid)

    try:
        for child in children:
            start(child)
        while True:
            wait([process.sentinel for process in running])
            time.sleep(_RESTART_SECONDS)
            for dead in [process for process in running if not process.is_alive()]:
                log.warning("The %s %d ended with code %s", running[dead].role, dead.pid, dead.exitcode)
                _release_jobs(node, dead)
                start(running.pop(dead))
    finally:
        _stop(node, list(running))


def end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)


def _stop(node: Node, processes: Sequence[BaseProcess]) -> None:
    """Let each worker finish its job if it can. One that is cut short is done again after the next start."""
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
        _release_jobs(node, process)


def _release_jobs(node: Node, process: BaseProcess) -> None:
    assert process.pid
    with suppress(SQLAlchemyError), node.ledger.writing() as session:  # failing that, the leases run out
        jobs.release_all(session, jobs.holder_name(process.pid))
