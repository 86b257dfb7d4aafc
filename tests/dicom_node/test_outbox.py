"""Each destination gets each revision once and in order, whatever the others do."""

import json
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from pydicom import uid

from dicom_node.commands.retry import retry
from dicom_node.demo.processes import free_port
from dicom_node.errors import UserError
from tests.support.ris import Ris
from tests.support.visits import PATIENT, small, study

pytestmark = pytest.mark.usefixtures("reports_only")


@pytest.fixture
def ris():
    with Ris() as ris:
        yield ris


@pytest.fixture
def clinic(open_clinic, ris):
    return open_clinic(hl7={"host": "127.0.0.1", "port": ris.port})


def told(ris):
    """Each accepted message's result status."""
    return "".join(message["OBR"][25] for message in ris.accepted)


def later(clinic):
    clinic.skip_the_wait()
    clinic.work()


def test_a_refused_message_holds_back_its_studys_later_ones_and_no_others(clinic, ris, caplog):
    ris.code_for = lambda message: "AR" if "A1" in message["OBR"][3] and message["OBR"][25] == "P" else "AA"
    clinic.screen(small(first := study()))
    clinic.sign(first)
    clinic.screen(small(study(accession_number="B2")))
    assert (told(ris), len(clinic.archive.stored)) == ("P", 3)
    assert "answered AR" in caplog.text and "Quillfeather" not in caplog.text + str(clinic.status())
    ris.code_for = lambda message: "AA"
    later(clinic)
    assert told(ris) == "PPF"


def test_a_ris_that_takes_no_preliminary_result_still_gets_the_final_one(clinic, ris):
    ris.code_for = lambda message: "AE" if message["OBR"][25] == "P" else "AA"
    clinic.screen(small(today := study()))
    assert [row.state for row in clinic.status().studies] == ["undelivered"]
    clinic.sign(today)
    assert (told(ris), [row.state for row in clinic.status().studies]) == ("F", ["delivered"])


def test_a_preliminary_message_never_overwrites_a_final_one(clinic, ris):
    clinic.screen(small(today := study()))
    clinic.sign(today)
    clinic.screen(small(today, "R"))
    clinic.sign(today)
    assert told(ris) == "PFC"


@pytest.mark.parametrize("source", ["operator", "camera"])
def test_messages_are_held_in_sight_until_there_is_an_accession_number(clinic, ris, source):
    clinic.screen(small(today := study(accession_number="")))
    clinic.sign(today)
    assert (told(ris), [row.state for row in clinic.status().studies]) == ("", ["held"])
    assert "held (2)" in clinic.status().problems[0]
    if source == "operator":
        with pytest.raises(UserError, match="16 printable"):
            retry(clinic.node, [1], "two\nlines")
        retry(clinic.node, [1], "Z9")
    else:
        clinic.send(small(today, SOPClassUID=uid.RawDataStorage, AccessionNumber="Z9"))
    clinic.work()
    assert told(ris) == "PF" and all("Z9" in message["OBR"][3] for message in ris.accepted)
    assert len(clinic.archive.stored) == 2


def test_fhir_gets_its_bundle_while_the_ris_is_down(open_clinic):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"type": "transaction-response", "entry": [{"response": {"status": "201"}}]}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.handle_request, daemon=True).start()
        fhir = {"url": f"http://127.0.0.1:{server.server_port}/fhir", "token": "secret"}
        clinic = open_clinic(fhir=fhir, hl7={"host": "127.0.0.1", "port": free_port()})
        clinic.screen(small(study()))
    ((authorization, body),) = requests
    assert authorization == "Bearer secret" and PATIENT.id in json.dumps(json.loads(body))
    assert (clinic.status().undelivered, len(clinic.status().problems)) == (1, 1)


def test_originals_are_forwarded_untouched_and_once_even_if_the_pacs_routes_them_back(open_clinic):
    clinic, sent = open_clinic(pacs={"forward_originals": True}), small(study())
    clinic.screen(sent)
    forwarded = clinic.archive.stored[0]
    assert (forwarded.PixelData, forwarded.file_meta.TransferSyntaxUID) == (sent.PixelData, uid.JPEGBaseline8Bit)
    routed = deepcopy(sent)
    routed.InstitutionName = "added by the PACS"
    clinic.screen(routed, caller="ROUTER")
    clinic.screen(small(study()), caller="PACS")
    assert [item.Modality for item in clinic.archive.stored] == ["OP", "SR", "SR"]


def test_a_pacs_that_knows_only_implicit_vr_gets_the_report(open_clinic, archive):
    archive.stop()
    archive.ae.remove_supported_context(uid.ComprehensiveSRStorage, uid.ExplicitVRLittleEndian)
    archive.start()
    assert open_clinic().screen(small(study())).file_meta.TransferSyntaxUID == uid.ImplicitVRLittleEndian


def test_a_lost_file_is_named_and_holds_up_no_other_study(open_clinic):
    clinic = open_clinic()
    clinic.send(small(study()))
    clinic.work(unless=lambda job: job.kind == "deliver")
    next(clinic.node.store.root.glob("results/*/*")).unlink()
    clinic.screen(small(study()))
    assert clinic.status().problems == ["Refused results (1): the stored file cannot be read (FileNotFoundError)"]
