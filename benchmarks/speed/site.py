"""The node, Redis and Orthanc as their own processes, with DCMTK as the camera."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from analysis.arrays import Floats
from benchmarks.speed.processes import cpu_seconds
from dicom_node.demo.processes import is_listening, running, wait_for
from dicom_node.ledger.tables import DeliveryRow, JobRow
from dicom_node.node import Node
from dicom_node.settings import load_settings

NODE, ORTHANC, CONSOLE_PORT = ("RETINODE", 11112), ("PACS", 4242), 8080
_REDIS_PORT = 6379
_ANALYSIS = "analysis-seconds"
_NO_DELAY = ["env", "TCP_NODELAY=1"]  # DCMTK, and so Orthanc, otherwise wait 40 ms for each object


@dataclass(frozen=True)
class Site:
    node: Node
    log: Path
    receiver: int
    """A process ID."""

    def started(self, role: str) -> list[int]:
        return [int(pid) for pid in re.findall(rf"Started {role} (\d+)", self.log.read_text())]

    def cpu_seconds(self) -> Floats:
        """What the node has used so far: in all, and in `analysis`."""
        whole = sum(map(cpu_seconds, [self.receiver, *self.started("worker")]))
        return np.array([whole, sum(map(float, self.log.with_name(_ANALYSIS).read_text().split()))])

    def await_results(self) -> float:
        """When Orthanc took the last result."""

        def finished_at() -> float | None:
            with self.node.ledger.reading() as session:
                is_busy = session.scalar(select(JobRow.id).limit(1))
                return None if is_busy else session.scalar(select(func.max(DeliveryRow.delivered_at)))

        return wait_for(finished_at, "the results", seconds=3600)


def send(files: Sequence[Path], to: tuple[str, int] = NODE) -> float:
    """Returns the seconds taken."""
    command = [*_NO_DELAY, "/usr/bin/storescu", "-R", "-xy", "-aec", to[0], "127.0.0.1", str(to[1]), *map(str, files)]
    start = time.monotonic()
    subprocess.run(command, check=True)
    return time.monotonic() - start


@contextmanager
def open_site(scratch: Path, workers: int, quiet_seconds: float = 1) -> Iterator[Site]:
    """With no workers it only receives."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / _ANALYSIS).touch()
    orthanc = {"DicomAet": ORTHANC[0], "StorageDirectory": str(folder / "orthanc"), "HttpServerEnabled": False}
    (folder / "orthanc.json").write_text(json.dumps(orthanc | {"DicomAlwaysAllowFind": True}))
    (configuration := folder / "retinode.toml").write_text(
        f'data_dir = "node"\nworkers = {workers or 1}\nbroker_url = "redis://127.0.0.1:{_REDIS_PORT}"\n'
        f"dicom.quiet_seconds = {quiet_seconds}\npacs.port = {ORTHANC[1]}\n"
    )
    node = ["env", f"ANALYSIS_SECONDS={folder / _ANALYSIS}", sys.executable, "-m", "benchmarks.speed.timed_node"]
    serve = [*node, "serve", f"--config={configuration}"]
    servers: dict[int, Sequence[object]] = {
        _REDIS_PORT: ["redis-server", "--save", ""],
        ORTHANC[1]: [*_NO_DELAY, "Orthanc", folder / "orthanc.json"],
        NODE[1]: serve if workers else [*serve, "--role=receiver"],
    }
    with ExitStack() as stack:
        for port, command in servers.items():
            process = stack.enter_context(running(command, folder / "servers.log"))
            wait_for(lambda: is_listening(port), f"port {port}", seconds=60)  # noqa: B023
        yield Site(Node.open(load_settings(configuration)), folder / "servers.log", process.pid)
