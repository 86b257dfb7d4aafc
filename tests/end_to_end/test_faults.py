"""The service's own processes, killed at awkward moments."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from sqlalchemy import select, update

from dicom_node.demo import camera
from dicom_node.demo.processes import free_port, wait_for
from dicom_node.ledger.tables import JobRow
from tests.support import visits


def busy_worker(node):
    with node.node.ledger.reading() as session:
        holder = session.scalar(select(JobRow.holder).where(JobRow.holder.is_not(None)))
    return holder and int(holder.partition("@")[0])


def test_on_the_embedded_broker_a_study_outlives_the_receiver_and_the_whole_node(tmp_path, service, archive):
    port, study = free_port(), visits.study()
    node = service(tmp_path, f"[dicom]\nport = {port}\nquiet_seconds = 0\n[pacs]\nport = {archive.port}\n")
    with node.serving("--role", "receiver") as receiver:
        assert camera.send([visits.small(study)], port) == [0]
        receiver.kill()
    for message in node.node.store.queue.glob("*.msg"):
        message.write_bytes(b"")  # as a power cut leaves them

    with node.serving("--role", "worker") as supervisor:
        wait_for(lambda: busy_worker(node), "a job to start")
        os.killpg(supervisor.pid, signal.SIGKILL)
    with node.node.ledger.writing() as session:  # so that only the restart can free it
        session.execute(
            update(JobRow).where(JobRow.holder.is_not(None)).values(leased_until=JobRow.leased_until + 3600)
        )

    with node.serving("--role", "worker") as supervisor:
        node.await_delivery(1)
        supervisor.terminate()
        assert supervisor.wait(60) == 0
    kinds = {item.SOPInstanceUID: item.Modality for item in archive.stored}
    assert sorted(kinds.values()) == ["DOC", "KO", "OT", "SEG", "SR"]
    assert "exc_info" not in node.log.read_text()


def test_a_short_fault_run_on_redis_and_postgresql(isolation, programs, require, tmp_path):
    programs("redis-server", "storescu")
    require(any(Path("/usr/lib/postgresql").glob("*/bin/initdb")), "not installed: postgresql")
    command = [
        sys.executable,
        "-m",
        "benchmarks.faults",
        "postgresql",
        "--studies=24",
        "--kills=4",
        f"--out={tmp_path}",
    ]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
