"""A reader in Chromium, the node as its own processes, Orthanc as the PACS, and an MLLP listener as the RIS."""

import json
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from dicom_node.console import accounts
from dicom_node.demo.processes import running, wait_for
from tests.support import results, visits
from tests.support.browser import chromium, logged_in
from tests.support.hospital import PACS, open_hospital
from tests.support.office import PASSWORD

LISTENER = """
import json, signal
from tests.support.ris import Ris
ris = Ris()
ris.code_for = lambda message: print(json.dumps(message), flush=True) or "AA"
print(ris.port, flush=True)
signal.pause()
"""
WITH_LESIONS = "mfiddr/images/4500_76266922_left_05.jpg"
STUDY = visits.study()


@pytest.fixture
def ward(tmp_path, programs, isolation, service, shared_data, request, monkeypatch):
    programs("Orthanc", "storescu", "dciodvfy", "chromium")
    monkeypatch.chdir(request.config.rootpath)
    heard = tmp_path / "ris.log"
    with ExitStack() as stack:
        ward = stack.enter_context(open_hospital(tmp_path))
        stack.enter_context(running([*ward.inside, sys.executable, "-c", LISTENER], heard))
        port = int(wait_for(heard.read_text, "the listener"))
        ward.messages = lambda: [json.loads(line) for line in heard.read_text().splitlines()[1:]]
        ward.service = service(
            tmp_path, f'dicom.quiet_seconds = 0\nhl7 = {{host = "127.0.0.1", port = {port}}}', ward.inside
        )
        stack.enter_context(ward.service.serving())
        with ward.service.node.ledger.writing() as session:
            accounts.add(session, "rita", "Rita Test", ["reader"], accounts.hash_password(PASSWORD))
        ward.photograph(STUDY, [("L", shared_data / WITH_LESIONS)])
        ward.service.await_delivery(1)
        browser = stack.enter_context(chromium(tmp_path, ward.inside))
        ward.page = stack.enter_context(logged_in(browser, f"http://127.0.0.1:{ward.service.console_port}", "rita"))
        yield ward


def test_a_signed_correction_reaches_the_pacs_and_the_ris_and_can_be_withdrawn(ward):
    page = ward.page
    page.get_by_role("link", name="Read the most urgent").click()
    expect(page.locator("#current")).to_have_attribute("data-shows", "current")
    listed = page.locator("#strip button").count()
    assert listed
    page.keyboard.press("ArrowRight")
    page.keyboard.press("r")
    expect(page.locator('#strip [data-verdict="rejected"]')).to_have_count(1)
    page.get_by_label("Left eye: retinopathy grade").select_option("3")
    page.get_by_role("button", name="Sign S").click()
    page.get_by_role("button", name="Sign and send").click()
    expect(page.locator("#standing")).to_have_text("Final, revision 2")
    ward.service.await_delivery(1)

    machine, signed = (item for item in ward.results(STUDY) if item.Modality == "SR")
    assert (machine.VerificationFlag, signed.VerificationFlag) == ("UNVERIFIED", "VERIFIED")
    assert signed.VerifyingObserverSequence[0].VerifyingObserverName.family_name == "Rita Test"
    (predecessor,) = signed.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert predecessor.ReferencedSOPInstanceUID == machine.SOPInstanceUID
    assert (len(results.lesions(machine)), len(results.lesions(signed))) == (listed, listed - 1)
    assert "URGENT" in signed.SeriesDescription and results.validator_errors(signed.filename) == []
    assert [(m["MSH"][8][:7], m["OBR"][25]) for m in ward.messages()] == [("ORU^R01", "P"), ("ORU^R01", "F")]
    assert visits.PATIENT.id in ward.messages()[-1]["PID"][3]

    page.get_by_role("link", name="Withdraw or reassign photographs").click()
    page.locator(".thumbnail select").select_option("patient")
    typed = {"Patient ID": "ID-9", "Family name": "Other", "Birth date": "1970-02-03", "Accession number": "B1"}
    for label, value in (typed | {"Reason": "Wrong patient"}).items():
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#standing")).to_have_text("Withdrawn, revision 3")
    ward.service.await_delivery(2)
    assert {(m["PID"][3].split("^")[0], m["OBR"][25]) for m in ward.messages()[2:]} == {("ID-4711", "C"), ("ID-9", "P")}
    refiled = ward.run(
        "findscu", "-S", "-k", "QueryRetrieveLevel=STUDY", "-k", "PatientID=ID-9", "-k", "ModalitiesInStudy", *PACS
    )
    assert b"OP" in refiled.stderr and b"SR" in refiled.stderr
