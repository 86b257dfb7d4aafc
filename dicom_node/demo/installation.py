"""A node and an archive, running on loopback in one folder."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from assessment import Study
from dicom_node.commands.status import read_status
from dicom_node.console import accounts
from dicom_node.demo.processes import free_port, is_listening, running, wait_for
from dicom_node.errors import UserError
from dicom_node.node import Node
from dicom_node.settings import Settings

_CONFIGURATION = """\
data_dir = "node"
workers = 2
log_format = "text"

[dicom]
port = {node_port}
quiet_seconds = {quiet_seconds}

[pacs]
ae_title = "ARCHIVE"
port = {archive_port}

[console]
port = {console_port}
"""


@dataclass(frozen=True)
class Installation:
    folder: Path
    port: int
    console_port: int
    servers: tuple[Popen[bytes], ...]

    @property
    def archive(self) -> Path:
        return self.folder / "archive"

    @property
    def node(self) -> Node:
        return Node.open(Settings.model_construct(data_dir=self.folder / "node"))

    def add_user(self, name: str, full_name: str) -> str:
        """Returns the password, which is made for this run and stored nowhere."""
        password = secrets.token_urlsafe(12)
        with self.node.ledger.writing() as session:
            accounts.add(session, name, full_name, ["reader", "administrator"], accounts.hash_password(password))
        return password

    def check_alive(self) -> bool:
        if any(server.poll() is not None for server in self.servers):
            raise UserError(f"a server stopped; see {self.folder / 'servers.log'}")
        return True

    def await_delivery(self, study: Study) -> None:
        """Wait until the archive has the results of the study that was sent last."""
        node = self.node

        def delivered() -> bool:
            return (study.uid, "delivered") in [(row.study_uid, row.state) for row in read_status(node, 1).studies]

        wait_for(lambda: self.check_alive() and delivered(), "the results")


@contextmanager
def installation(folder: Path, quiet_seconds: float) -> Iterator[Installation]:
    configuration, log = folder / "retinode.toml", folder / "servers.log"
    ports = {name: free_port() for name in ("node_port", "archive_port", "console_port")}
    configuration.write_text(_CONFIGURATION.format(**ports, quiet_seconds=quiet_seconds))
    serve = [sys.executable, "-m", "dicom_node", "serve", f"--config={configuration}"]
    qrscp = [
        sys.executable,
        "-m",
        "pynetdicom",
        "qrscp",
        "-q",
        "-aet",
        "ARCHIVE",
        "-ba",
        "127.0.0.1",
        f"--port={ports['archive_port']}",
    ]
    qrscp += [f"--instance-location={folder / 'archive'}", f"--database-location={folder / 'archive.sqlite'}"]
    with running(qrscp, log) as archive, running(serve, log) as node:
        local = Installation(folder, ports["node_port"], ports["console_port"], (archive, node))
        wait_for(lambda: local.check_alive() and all(map(is_listening, ports.values())), "the servers")
        yield local
