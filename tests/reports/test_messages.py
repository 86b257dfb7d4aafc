import json
from base64 import b64decode
from dataclasses import replace
from urllib.parse import unquote

import hl7
import pytest
from hl7apy.parser import parse_message
from hypothesis import example, given, settings, strategies as st

from assessment.corrections import withdraw
from assessment.reading import EyeReading, Withdrawal
from assessment.study import Patient
from reports import narrative, wording
from reports.assembly import documents
from reports.messages.fhir import bundle
from reports.messages.hl7 import oru
from reports.messages.routing import Routing, Systems
from reports.revision import Revision
from tests.support import results
from tests.support.assessments import SIGNATURE, assessed, photo, signed, ungradable

HOSTILE = '<b>#panic("x")</b> *a* |~\\F\\& =1+1'


def message_of(assessment, revision=None):
    return hl7.parse(oru(assessment, revision or Revision(), Routing()).decode())


def values(message, code, eye=""):
    own = (row for row in message.segments("OBX") if row.extract_field(field_num=3) == code and str(row[4]) == eye)
    return [row.extract_field(field_num=5, repeat_num=n + 1) for row in own for n in range(len(row[5]))]


def resources(assessment, revision=None, systems=None, pdf=None):
    sent = bundle(assessment, revision or Revision(), pdf, systems or Systems())
    return [entry["resource"] for entry in json.loads(sent)["entry"]]


def components(observation):
    def value(part):
        return part["valueQuantity"]["value"] if "valueQuantity" in part else code(part["valueCodeableConcept"])

    return {code(part["code"]): value(part) for part in observation["component"]}


def code(concept):
    return concept["coding"][0]["code"]


def test_all_outputs_agree(progressing, programs):
    programs("pdftotext")
    haemorrhage = progressing.assessment.eyes[1].findings[1].tracking_uid
    visit = signed(progressing, rejected=(haemorrhage,), eyes=(EyeReading("L", dr_grade=3),), impression=HOSTILE)
    assessment, revision = visit.assessment, Revision(2)
    objects = {item.Modality: item for item in documents(assessment, visit.photo_of, revision)}
    report, pdf = objects["SR"], objects["DOC"].EncapsulatedDocument
    message, printed = message_of(assessment, revision), results.pdf_text(pdf)
    outcome, _, left, diagnostic = resources(assessment, revision, pdf=pdf)

    assert results.values(report, "Outcome") == values(message, "outcome") == ["urgent"]
    assert code(outcome["valueCodeableConcept"]) == code(diagnostic["conclusionCode"][0]) == "urgent"
    assert {item.SeriesDescription.split(",")[0] for item in objects.values()} == {"Retinode rev 2 final: URGENT"}
    assert (report.PreliminaryFlag, message["OBR.25"], diagnostic["status"]) == ("FINAL", "F", "final")
    assert "URGENT, NEW LESIONS" in printed and "Final, revision 2" in printed
    for name, coded, expected in (
        ("ICDR retinopathy grade", "icdr_grade", "LA18646-2"),
        ("Number of microaneurysms", "n_microaneurysm", 1),
        ("Number of haemorrhages", "n_haemorrhage", 0),
        ("Number of new red lesions", "n_new", 1),
        ("Cup to disc ratio vertical", "131257", 0.44),
    ):
        assert results.summary(report, "Left")[name] == components(left)[coded] == expected
        assert values(message, coded, "L") == [str(expected)]
    for words in "(ICDR 3)", "1 microaneurysm, 1 hard exudate", "1 new, 1 resolved", "0.44 vertical":
        assert words in printed
    assert "(ICDR 3)" in objects["OT"].ImageComments
    assert not results.masks(objects["SEG"])["Haemorrhages"].any()
    verdict, written = results.values(report, "Impression")
    assert written == HOSTILE
    for text in "\n".join(values(message, "18748-4")), diagnostic["conclusion"], printed:
        for words in verdict.removeprefix("URGENT. "), written, wording.DISCLAIMER, "Signed by Test Reader":
            assert words in text
    assert b64decode(diagnostic["presentedForm"][0]["data"]) == pdf


def test_markup_in_a_name_stays_text_in_every_output(programs):
    programs("pdftotext")
    name = HOSTILE.replace("=", "")
    visit = assessed(("L", ungradable(photo())), patient=Patient("1|2", name=name))
    objects = {item.Modality: item for item in documents(visit.assessment, visit.photo_of, Revision())}
    assert name in results.pdf_text(objects["DOC"].EncapsulatedDocument)
    assert [message_of(visit.assessment)[field] for field in ("PID.3", "PID.5")] == ["1|2", name]
    assert resources(visit.assessment)[-1]["subject"]["display"] == name


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(st.sampled_from('|^~\\&\r\n\x0b\x1c"FXé山 .br'), min_size=1, max_size=12))
@example('""')
def test_any_text_stays_in_its_hl7_field(progressing, text):
    study = progressing.assessment.study
    changed = replace(study, patient=Patient(text, text), accession_number=text, referring_physician=text)
    message = message_of(replace(progressing.assessment, study=changed))
    assert [str(segment[0]) for segment in message[:5]] == ["MSH", "PID", "OBR", "TQ1", "OBX"]
    assert (message["OBR.18"], message["OBR.25"]) == (wording.one_line(text), "P")
    assert not {"\n", "\x0b", "\x1c"} & set(str(message))
    assert str(message.segment("OBR")[18]) != '""'
    assert (message["MSH.18"] == "UNICODE UTF-8") == (not text.isascii())


def test_another_library_finds_the_message_valid(progressing):
    text = oru(signed(progressing).assessment, Revision(), Routing("RETINODE", "EYES", "RIS", "HOSPITAL")).decode()
    message = parse_message(text)
    message.validate()
    assert (message.name, message.version) == ("ORU_R01", "2.5.1")


@pytest.mark.parametrize("space", ["\u00a0", "\u3000"])
def test_fhir_takes_the_spaces_of_other_scripts(space):
    patient = Patient(space, space, f"山田{space}太郎")
    assert resources(assessed(("L", photo()), patient=patient).assessment)[-1]["subject"]["display"] == patient.name


def test_a_dicom_name_becomes_an_hl7_name():
    assessment = assessed(("L", photo()), patient=Patient("7", "HOSP", "Adams^John^Q^Rev.^Jr=Other")).assessment
    pid = message_of(assessment).segment("PID")
    assert (str(pid[3]), str(pid[5])) == ("7^^^HOSP", "Adams^John^Q^Jr^Rev.")


@pytest.mark.parametrize(
    ("grade", "flag", "priority"), [(0, "N", "R"), (2, "A", "A"), (3, "AA", "S"), (None, "A", "R")]
)
def test_flag_and_priority_follow_the_outcome(grade, flag, priority):
    left = ungradable(photo()) if grade is None else photo(kinds=["haemorrhage"] * grade, grade=grade)
    assessment = assessed(("R", photo("R")), ("L", left)).assessment
    message = message_of(assessment)
    assert (message["OBX.8"], message["TQ1.9"], message["OBR.27.1.6"]) == (flag, priority, priority)
    outcome, right, left, _ = resources(assessment)
    assert [code(each["interpretation"][0]) for each in (outcome, right, left)] == [flag, "N", flag]


def test_each_revision_has_its_status_and_replaces_the_same_resources(progressing):
    machine, final = progressing.assessment, signed(progressing).assessment
    withdrawn = withdraw(final, Withdrawal("An Administrator", SIGNATURE.at, "Wrong patient"))
    issues = (
        (machine, Revision()),
        (final, Revision(2)),
        (final, Revision(3, None, 2)),
        (withdrawn, Revision(4, None, 3)),
    )
    messages, sent = [message_of(*issue) for issue in issues], [resources(*issue) for issue in issues]
    assert [(each["OBR.25"], each["OBX.11"]) for each in messages] == [(status, status) for status in "PFCC"]
    assert len({each["MSH.10"] for each in messages}) == 4
    statuses = [{resource["status"] for resource in each} for each in sent]
    assert statuses == [{"preliminary"}, {"final"}, {"corrected"}, {"entered-in-error"}]
    assert len({tuple(resource["id"] for resource in each) for each in sent}) == 1
    assert values(messages[3], "18748-4")[1] == narrative.impression(withdrawn)[0]
    assert values(messages[3], "icdr_grade", "L") == []


def test_a_message_built_again_is_the_same(progressing):
    arguments = progressing.assessment, Revision()
    assert oru(*arguments, Routing()) == oru(*arguments, Routing())
    assert bundle(*arguments, None, Systems()) == bundle(*arguments, None, Systems())


@pytest.mark.parametrize(
    ("patient", "searched"),
    [
        (Patient("7"), "urn:mrn|7"),
        (Patient("7,8&x", "HOSP"), "urn:mrn|7\\,8&x"),
        (Patient("7", "ELSEWHERE"), None),
        (Patient(""), None),
    ],
)
def test_fhir_looks_up_only_the_sites_own_patient_ids_and_only_exactly(patient, searched):
    systems = Systems("urn:mrn", issuer="HOSP")
    subject = resources(assessed(("L", photo()), patient=patient).assessment, systems=systems)[-1]["subject"]
    query = subject.get("reference", "").removeprefix("Patient?identifier=")
    assert (unquote(query) or None, "&" in query) == (searched, False)
    assert ("system" in subject.get("identifier", {})) == bool(searched)
