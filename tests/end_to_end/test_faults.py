"""The service's own processes, killed at awkward moments."""

import os
import signal

import pytest
from sqlalchemy import select, update

from dicom_node.demo import camera
from dicom_node.demo.processes import free_port, running, wait_for
from dicom_node.ledger.tables import JobRow
from tests.support import results, visits


@pytest.fixture
def node_port():
    return free_port()


@pytest.fixture
def sections(node_port, archive):
    return f"[dicom]\nport = {node_port}\nquiet_seconds = 0\n[pacs]\nport = {archive.port}\n"


def busy_worker(node):
    with node.node.ledger.reading() as session:
        holder = session.scalar(select(JobRow.holder).where(JobRow.holder.is_not(None)))
    return holder and int(holder.partition("@")[0])


def assert_one_whole_set(archive, study):
    (report,) = {item.SOPInstanceUID: item for item in archive.of(study, "SR")}.values()
    assert results.summary(report, "Left")["Assessment of the eye"] == "gradable"
    assert len({item.SOPInstanceUID for item in archive.of(study, "SEG")}) == 1


def test_on_the_embedded_broker_a_study_outlives_the_receiver_a_worker_and_the_whole_node(
    tmp_path, service, sections, node_port, archive
):
    node, study = service(tmp_path, sections), visits.study()
    with node.serving("--role", "receiver") as receiver:
        assert camera.send([visits.photograph(study)], node_port) == [0]
        receiver.kill()
    for message in node.node.store.queue.glob("*.msg"):
        message.write_bytes(b"")  # as a power cut leaves them

    with node.serving("--role", "worker") as supervisor:
        first = wait_for(lambda: busy_worker(node), "a job to start")
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: busy_worker(node) not in (None, first), "another worker to take over")
        os.killpg(supervisor.pid, signal.SIGKILL)
    with node.node.ledger.writing() as session:
        session.execute(update(JobRow).values(leased_until=0))  # as if half a minute had passed

    with node.serving() as supervisor:
        node.await_delivery(1)
        supervisor.terminate()
        assert supervisor.wait(60) == 0
    assert_one_whole_set(archive, study)
    assert "Traceback" not in node.log.read_text()


def test_photographs_are_taken_while_redis_is_down_and_analysed_when_it_is_back(
    tmp_path, service, sections, node_port, archive, programs
):
    programs("redis-server")
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path]
    node, studies = (
        service(tmp_path, f'broker_url = "redis://127.0.0.1:{port}"\n{sections}'),
        [visits.study(), visits.study()],
    )
    with running(redis, tmp_path / "redis.log") as first, node.serving():
        camera.send([visits.photograph(studies[0])], node_port)
        node.await_delivery(1)
        first.kill()
        assert camera.send([visits.photograph(studies[1])], node_port) == [0]
        with running(redis, tmp_path / "redis.log"):
            node.await_delivery(2)
    for study in studies:
        assert_one_whole_set(archive, study)
