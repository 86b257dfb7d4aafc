import subprocess
import sys
from contextlib import contextmanager

import pytest

from dicom_node.commands.status import read_status
from dicom_node.demo.processes import free_port, running, wait_for
from dicom_node.node import Node
from dicom_node.settings import load_settings


class Service:
    """`retinode serve` as its own processes."""

    def __init__(self, folder, configuration, inside=()):
        self.file, self.log, self.inside = folder / "retinode.toml", folder / "retinode.log", inside
        self.console_port = free_port()
        self.file.write_text(f'data_dir = "data"\nworkers = 1\nconsole.port = {self.console_port}\n{configuration}')
        self.log.touch()
        self.node = Node.open(load_settings(self.file))

    @contextmanager
    def serving(self, *options):
        start = len(self.log.read_text())
        command = [*self.inside, sys.executable, "-m", "dicom_node", "serve", "--config", self.file, *options]
        with running(command, self.log) as process:
            ready = "is listening" if "receiver" in options else "Started"
            wait_for(lambda: ready in self.log.read_text()[start:] or process.poll() is not None, "the node")
            assert process.poll() is None, self.log.read_text()
            yield process

    def await_delivery(self, studies):
        def done():
            states = [study.state for study in read_status(self.node, studies).studies]
            return states == ["delivered"] * studies

        wait_for(done, f"delivery (see {self.log})")


@pytest.fixture(scope="session")
def service():
    return Service


@pytest.fixture(scope="session")
def isolation(programs, require):
    programs("unshare", "nsenter", "ip")
    require(
        subprocess.run(["unshare", "-rmnpf", "--mount-proc", "true"]).returncode == 0, "namespaces are not allowed here"
    )
