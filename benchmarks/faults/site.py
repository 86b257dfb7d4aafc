"""The node's processes, kept running as a service manager would, on a disk that can be filled."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.faults.peers import CONSOLE_PORT, NODE_PORT, PACS_PORT, RIS_PORT
from dicom_node.demo.processes import is_listening, running, wait_for
from dicom_node.node import Node
from dicom_node.settings import load_settings

REDIS_PORT = 6379
_CONFIGURATION = f"""
data_dir = "disk/node"
workers = 1
dicom = {{ port = {NODE_PORT}, quiet_seconds = 1, allowed_callers = ["CAMERA"] }}
pacs = {{ port = {PACS_PORT} }}
hl7 = {{ host = "127.0.0.1", port = {RIS_PORT} }}
console = {{ port = {CONSOLE_PORT} }}
"""


def postgresql(program: str, *arguments: object) -> list[str]:
    """Debian keeps its programs off the PATH, and the server will not run as root."""
    folder = max(Path("/usr/lib/postgresql").glob("*/bin"))
    return ["unshare", "--map-user=1", "--map-group=1", str(folder / program), *map(str, arguments)]


class Site(ExitStack):
    def __init__(self, folder: Path, layout: str) -> None:
        super().__init__()
        self.folder, self.layout, file = folder, layout, folder / "retinode.toml"
        serve = [sys.executable, "-m", "dicom_node", "serve", f"--config={file}", "--role"]
        self._commands = {"receiver": [*serve, "receiver"], "console": [*serve, "console"]}
        self.workers = ["worker-1", "worker-2"] if layout == "postgresql" else ["worker-1"]
        self._commands |= dict.fromkeys(self.workers, [*serve, "worker"])
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        configuration = _CONFIGURATION
        if layout != "embedded":
            configuration += f'broker_url = "redis://127.0.0.1:{REDIS_PORT}"\n'
            self._commands["redis"] = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", str(folder)]
        if layout == "postgresql":
            configuration += 'database_url = "postgresql+psycopg://retinode@127.0.0.1/postgres"\n'
        file.write_text(configuration)
        self.node = Node.open(load_settings(file))

    def open(self) -> None:
        (self.folder / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "disk", self.folder / "disk"], check=True)
        if self.layout == "postgresql":
            cluster = self.folder / "cluster"
            subprocess.run(postgresql("initdb", "-N", "-U", "retinode", cluster), check=True, capture_output=True)
            self.enter_context(running(postgresql("postgres", "-D", cluster, "-k", ""), self.folder / "postgres.txt"))
            ready = postgresql("pg_isready", "-q", "-h", "127.0.0.1", "-U", "retinode")
            wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")
            self.callback(self.node.ledger.engine.dispose)
        self.revive()

    def revive(self) -> None:
        for name, command in self._commands.items():
            if name not in self._processes or self._processes[name].poll() is not None:
                self._processes[name] = self.enter_context(running(command, self.folder / f"{name}.log"))
                if name == "redis":
                    wait_for(lambda: is_listening(REDIS_PORT), "Redis")
                    self.enter_context(running(["redis-cli", "monitor"], self.folder / "broker.txt"))

    def kill(self, name: str, child_only: bool) -> list[int]:
        """A service with all its processes, or only its worker. Returns the process IDs of its children."""
        process = self._processes[name]
        children = [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]
        workers = [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        if child_only and workers:
            os.kill(workers[0], signal.SIGKILL)
        else:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return workers

    def flush_broker(self) -> None:
        if self.layout != "embedded":
            subprocess.run(["redis-cli", "flushall"], check=True, capture_output=True)
        for message in self.node.store.queue.glob("*.msg"):
            message.unlink(missing_ok=True)

    def fill_disk(self) -> Path:
        ballast = self.folder / "disk" / "ballast"
        with ballast.open("wb") as file:
            for piece in 2**24, 2**18, 2**12:
                with suppress(OSError):
                    while True:
                        os.posix_fallocate(file.fileno(), ballast.stat().st_size, piece)
        return ballast

    def record_embedded_messages(self) -> None:
        with (self.folder / "broker.txt").open("ab") as record:
            for message in self.node.store.queue.glob("*.msg"):
                with suppress(FileNotFoundError):
                    record.write(message.read_bytes() + b"\n")
