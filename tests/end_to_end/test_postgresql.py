import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks import worklist
from benchmarks.faults.site import postgresql
from dicom_node.commands.backup import back_up
from dicom_node.commands.retry import retry
from dicom_node.demo.processes import free_port, running, wait_for
from tests.support.office import Office
from tests.support.visits import small, study


@pytest.fixture
def server(isolation, require, tmp_path):
    """The options that reach it."""
    require(any(Path("/usr/lib/postgresql").glob("*/bin/initdb")), "not installed: postgresql")
    address = ["-h", "127.0.0.1", "-p", str(free_port())]
    subprocess.run(postgresql("initdb", "-N", "-U", "retinode", tmp_path / "cluster"), check=True, capture_output=True)
    with running(postgresql("postgres", "-D", tmp_path / "cluster", "-k", "", *address), tmp_path / "log") as process:
        wait_for(lambda: subprocess.run(["pg_isready", "-q", *address]).returncode == 0, "PostgreSQL")
        yield [*address, "-U", "retinode"]
        process.send_signal(2)  # without waiting for its clients


def test_a_backup_restores_signatures_and_undelivered_results(server, open_clinic, archive, reports_only, tmp_path):
    url = f"postgresql+psycopg://retinode@127.0.0.1:{server[3]}"
    clinic, today = open_clinic(database_url=f"{url}/postgres", pacs={"priors": "get"}), study()
    archive.stored.append(small(study("20240101")))
    clinic.screen(small(today))
    archive.statuses["SR"] = 0xA700
    clinic.sign(today)
    assert clinic.status().undelivered == 1
    back_up(clinic.node, tmp_path / "backup")
    shutil.rmtree(tmp_path / "node")

    subprocess.run(["createdb", *server, "restored"], check=True)
    subprocess.run(["pg_restore", *server, "--no-owner", "-d", "restored", tmp_path / "backup/ledger.dump"], check=True)
    restored = open_clinic(database_url=f"{url}/restored", data_dir=tmp_path / "backup")
    archive.statuses.clear()
    retry(restored.node, [], None)
    restored.work()
    assert [report.VerificationFlag for report in archive.of(today, "SR")] == ["UNVERIFIED", "VERIFIED"]


def test_the_console_logs_in_lists_and_searches(server, tmp_path):
    office = Office(tmp_path / "node", database_url=f"postgresql+psycopg://retinode@127.0.0.1:{server[3]}/postgres")
    office.add_users()
    worklist.fill(office.node, 1000)
    empty = [name for name, ask in worklist.requests(office.node).items() if 'class="row"' not in ask()]
    assert empty == [name for name in empty if name.startswith("Search")] and len(empty) == 3
    assert "searched" in office.browser("ada").get("/audit?user=reader").text
    office.node.ledger.engine.dispose()
