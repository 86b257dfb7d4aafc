import json
import logging
import socket
import ssl
import stat

import pytest
import trustme
from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from pynetdicom import AE, build_context
from pynetdicom.sop_class import Verification
from sqlalchemy import update

from dicom_node import logs
from dicom_node.console.health import monitoring_routes
from dicom_node.ledger.tables import JobRow
from dicom_node.node import Node
from dicom_node.settings import ClientTls, ServerTls, Settings
from dicom_node.tls import client_context, server_context
from dicom_node.work.broker import celery_app
from tests.support.visits import PATIENT, small, study

pytestmark = pytest.mark.usefixtures("reports_only")


@pytest.fixture
def issue(tmp_path):
    """From a host's name to the files of its certificate, all from one authority."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def issue(name):
        file = tmp_path / f"{name}.pem"
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(file)
        return {"ca": tmp_path / "ca.pem", "certificate": file, "private_key": file}

    return issue


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_with_tls_only_certified_callers_are_served_and_a_silent_one_blocks_nobody(open_clinic, issue):
    clinic, files = open_clinic(tls=issue("127.0.0.1")), issue("camera")

    def echoes(tls):
        tls_args = tls and (client_context(ClientTls(**tls)), "127.0.0.1")
        association = AE().associate("127.0.0.1", clinic.port, [build_context(Verification)], tls_args=tls_args)
        answered = association.is_established and association.send_c_echo().Status == 0
        association.release()
        return answered

    with socket.create_connection(("127.0.0.1", clinic.port)):
        assert [echoes(None), echoes({"ca": files["ca"]}), echoes(files)] == [False, False, True]


@pytest.mark.parametrize(("name", "delivered"), [("127.0.0.1", 1), ("impostor.example", 0)])
def test_results_go_by_tls_only_to_the_host_that_the_certificate_names(open_clinic, archive, issue, name, delivered):
    archive.stop()
    archive.start(context := server_context(ServerTls(**issue(name))))
    clinic = open_clinic(pacs={"tls": issue("node")})
    clinic.send(small(study()))
    clinic.work()
    assert (len(archive.stored), context.minimum_version) == (delivered, ssl.TLSVersion.TLSv1_2)


def test_the_data_folder_is_private_and_task_messages_are_json(tmp_path):
    tmp_path.chmod(0o755)
    node = Node.open(Settings(data_dir=tmp_path))
    node.prepare()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert celery_app(node).conf.accept_content == ["json"]


@pytest.mark.parametrize("formatter", [logs._Json(), logs._Text()])
def test_a_log_line_shows_where_an_error_arose_but_not_what_it_quotes(formatter, caplog):
    try:
        int(PATIENT.name)
    except ValueError:
        logging.getLogger("dicom_node").exception("A job failed", extra={"study": 7})
    caplog.records[0].exc_text = None  # as pytest's own handler formatted it
    line = formatter.format(caplog.records[0])
    assert "ValueError" in line and "test_security.py" in line and PATIENT.name not in line
    assert "study=7" in line or json.loads(line)["study"] == 7


def client_of(clinic):
    app = FastAPI()
    app.include_router(monitoring_routes(clinic.node))
    return TestClient(app)


def test_health_and_metrics_show_a_stalled_queue_and_undelivered_results(clinic):
    clinic.archive.statuses["SR"] = 0xA700
    clinic.send(small(study()))
    clinic.work()
    client = client_of(clinic)
    assert client.get("/health").json() == {"healthy": True, "faults": []}
    with clinic.node.ledger.writing() as session:
        session.execute(update(JobRow).values(due_at=JobRow.due_at - 1000))
    text = client.get("/metrics").text
    first = {family.name: family.samples[0].value for family in text_string_to_metric_families(text)}
    assert (first["retinode_undelivered"], first["retinode_revisions"]) == (1, 1)
    assert first["retinode_queue_age_seconds"] > 900 and client.get("/health").status_code == 503


@pytest.mark.parametrize(("token", "status"), [(None, 401), ("other", 401), ("secret", 200)])
def test_beyond_this_machine_metrics_need_the_token(open_clinic, token, status):
    client = client_of(open_clinic(console={"proxies": ["127.0.0.1"], "metrics_token": token}))
    assert client.get("/metrics", headers={"Authorization": "Bearer secret"}).status_code == status
    assert client.get("/health").json() == {"healthy": True}
