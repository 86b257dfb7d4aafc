import json
import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from unittest.mock import patch

import numpy as np
import PIL.Image
import pytest
from pydicom import dcmread
from scipy.interpolate import RegularGridInterpolator

from assessment.reading import AddedLesion, EyeReading
from assessment.study import Spot
from dicom_node import simulated_eye
from dicom_node.ledger.tables import DeliveryRow, InstanceRow, StudyRow
from dicom_node.work.running import run_job
from tests.support import visits
from tests.support.office import PRIOR, PROGRESSING, UNGRADABLE

RIGHT_PATIENT = {"id": "ID-9", "family": "Łukasz", "given": "Other", "born": "1970-02-03", "accession_number": "B1"}


def scene(browser, study, query=""):
    return json.loads(re.search(r'id="scene">(.*?)</script>', browser.get(f"/studies/{study}{query}").text)[1])


def add_late_photograph(office):
    office.receive(visits.photograph(office.rows(StudyRow)[PROGRESSING - 1].header, "L", visits.blurred()))


def withdraw(browser, study, fates, seen=1, reason="Wrong file", **fields):
    chosen = {f"fate-{instance}": fate for instance, fate in fates.items()}
    return browser.submit(f"/studies/{study}/revisions/{seen}/withdraw", reason=reason, **chosen, **fields)


def test_signing_issues_what_the_preview_showed_and_keeps_the_machines_version(office):
    browser, (first, *others) = office.browser("rita"), office.new_lesions(PROGRESSING)
    ((_, machine),) = office.revisions(PROGRESSING)
    added = AddedLesion("haemorrhage", Spot(machine.eyes[1].photographs[0].source.uid, 700, 400), is_new=True)
    reading = {"rejected": (first,), "added": (added,), "eyes": (EyeReading("R", 3),), "impression": "<b>Mine</b>"}
    preview = browser.read("draft", PROGRESSING, 1, **reading).json()
    assert "URGENT" in preview["html"] and "&lt;b&gt;Mine" in preview["html"]
    assert scene(browser, PROGRESSING)["reading"]["rejected"] == [first]
    assert scene(office.browser("ravi"), PROGRESSING)["reading"]["rejected"] == []

    assert browser.read("sign", PROGRESSING, 1, **reading).json() == {"revision": 2}
    (_, kept), (status, signed) = office.revisions(PROGRESSING)
    assert (kept, status, signed.outcome, signed.signature.name) == (machine, "final", "urgent", "Rita Test")
    assert signed.eyes[1].count("new") == len(others) + 1
    assert scene(browser, PROGRESSING)["lesions"] == preview["lesions"]
    assert scene(browser, PROGRESSING)["reading"] is None
    assert {("rita", action, PROGRESSING) for action in ("viewed", "drafted", "signed")} <= set(office.trail())


def test_of_two_readers_who_sign_at_once_one_is_told_and_keeps_their_draft(office):
    browsers = {name: office.browser(name) for name in ("rita", "ravi")}
    for name, browser in browsers.items():
        browser.read("draft", PRIOR, 1, impression=f"Words of {name}")
    assert "Ravi Test</bdi> has an unsigned draft" in browsers["rita"].get(f"/studies/{PRIOR}").text
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda n: (browsers[n].read("sign", PRIOR, 1, impression=n).status_code, n), browsers)
    (won, winner), (lost, loser) = sorted(answers)
    assert (won, lost, office.statuses(PRIOR)) == (200, 409, ["preliminary", "final"])
    assert office.revisions(PRIOR)[-1][1].reading.impression == winner
    assert f"Words of {loser}" in browsers[loser].get(f"/studies/{PRIOR}").text
    assert scene(browsers[loser], PRIOR, "?addendum=1")["reading"]["impression"] == winner


def test_a_signature_cannot_land_on_a_revision_that_came_while_reading(office):
    browser, rejected = office.browser("rita"), office.new_lesions(PROGRESSING)[:1]
    browser.read("draft", PROGRESSING, 1, rejected=rejected, eyes=(EyeReading("L", 0),), impression="Fine")
    add_late_photograph(office)
    assert browser.read("sign", PROGRESSING, 1).status_code == 409
    assert office.statuses(PROGRESSING) == ["preliminary", "preliminary"]
    carried = scene(browser, PROGRESSING)["reading"]
    assert (carried["rejected"], carried["eyes"], carried["impression"]) == (rejected, [], None)


def test_a_correction_is_an_addendum_with_a_reason(office):
    browser = office.browser("rita")
    browser.read("sign", PRIOR, 1)
    final = office.revisions(PRIOR)[1]
    assert "needs a reason" in browser.read("sign", PRIOR, 2, note=" ").text
    browser.read("sign", PRIOR, 2, note="Missed a haemorrhage", eyes=(EyeReading("L", 3),))
    _, unchanged, (status, corrected) = office.revisions(PRIOR)
    assert (unchanged, status, corrected.outcome) == (final, "corrected", "urgent")
    assert "Missed a haemorrhage" in browser.get(f"/studies/{PRIOR}").text
    assert scene(browser, PRIOR, "?revision=1")["reading"] is None


@pytest.mark.parametrize("reading", ["", "[]", '{"rejected": ["1.2.3"]}', '{"eyes": [{"eye": "L", "dr_grade": 9}]}'])
def test_a_reading_that_does_not_fit_signs_nothing(office, reading):
    response = office.browser("rita").submit(f"/studies/{PRIOR}/revisions/1/sign", reading=reading)
    assert response.status_code == 422 and office.statuses(PRIOR) == ["preliminary"]


def test_a_reader_is_warned_of_a_grade_that_the_lesions_do_not_fit(office):
    browser = office.browser("rita")
    previews = (browser.read("preview", PROGRESSING, 1, eyes=(EyeReading("L", grade),)) for grade in (0, 2))
    assert ["Left eye: the listed lesions do not fit" in each.json()["html"] for each in previews] == [True, False]


def test_a_doubt_about_identity_must_be_settled_before_signing(office):
    namesake = visits.study(uid=office.rows(StudyRow)[UNGRADABLE - 1].uid)
    office.receive(visits.photograph(namesake, rgb=visits.thumbnail()))
    browser = office.browser("rita")
    assert "Check identity" in browser.get("/?list=troubled").text
    assert "Confirm the patient" in browser.read("sign", UNGRADABLE, 2).text
    assert browser.read("sign", UNGRADABLE, 2, identity_checked=True).status_code == 200


def test_the_viewer_lays_the_prior_on_todays_photograph(office):
    browser = office.browser("rita")
    group = scene(browser, PROGRESSING)["groups"][1]
    (field,) = group["fields"]
    _, places = simulated_eye.photograph("L", range(6), seed=2)

    def lesions_in(url, place=lambda point: point):
        response = browser.get(url)
        left, top, side = json.loads(response.headers["X-Placing"])["square"]
        green = np.asarray(PIL.Image.open(BytesIO(response.content)))[..., 1]
        points = ((np.array([place(point) for point in places]) - (left, top)) * len(green) / side).astype(int)
        depths = [green[y, x] / np.median(green[y - 20 : y + 20, x - 20 : x + 20]) for x, y in points]
        return [index for index, depth in enumerate(depths) if depth < 0.8]

    assert (lesions_in(field["prior_url"]), lesions_in(f"{field['url']}/field.jpg")) == ([0, 1, 2], [0, 1, 3, 4, 5])

    grid = browser.get(f"{group['mosaic_url']}/grids").json()[field["uid"]]
    nodes = np.array(grid["rows"])
    axes = [np.linspace(0, grid["square"][2], len(nodes)) + start for start in grid["square"][1::-1]]
    through = RegularGridInterpolator(axes, nodes)
    mosaics = [
        lesions_in(f"{group['mosaic_url']}/{v}.jpg", lambda p: through(p[::-1])[0]) for v in ("prior", "current")
    ]
    assert mosaics == [[0, 1, 2], [0, 1, 3, 4, 5]]


def test_a_prior_that_does_not_match_is_shown_but_never_as_aligned(office):
    office.receive(visits.photograph(visits.study("20270401"), "L", visits.stranger()))
    browser = office.browser("rita")
    prior = browser.get(scene(browser, 4)["groups"][1]["fields"][0]["prior_url"])
    assert json.loads(prior.headers["X-Placing"])["aligned"] is False


def test_a_photograph_whose_analysis_failed_can_be_seen_graded_by_eye_or_analysed_again(office):
    with patch("dicom_node.work.running.MOST_ATTEMPTS", 0):
        office.receive(visits.photograph(visits.study("20270101")))
    browser = office.browser("rita")
    assert "Failed" in browser.get("/?list=troubled").text
    (field,) = scene(browser, 4)["groups"][-1]["fields"]
    assert browser.get(f"{field['url']}/field.jpg").status_code == 200
    assert "URGENT" in browser.read("preview", 4, 1, eyes=(EyeReading("L", 4),)).json()["html"]
    browser.submit("/studies/4/retry")
    office.work("examine")
    run_job(office.node, "report", 4)
    assert [assessment.failed for _, assessment in office.revisions(4)] == [True, False]


def test_a_photograph_that_is_gone_says_so(office):
    browser = office.browser("rita")
    office.node.store.original(office.rows(InstanceRow)[0].key).unlink()
    for url in (
        f"/studies/{PRIOR}/photographs/1/field.jpg",
        scene(browser, PROGRESSING)["groups"][1]["fields"][0]["prior_url"],
    ):
        assert "no longer held here" in browser.get(url).text


def test_withdrawn_photographs_stop_serving_as_the_prior(office):
    browser = office.browser("ada")
    old_prior = scene(browser, PROGRESSING)["groups"][1]["fields"][0]["prior_url"]
    assert "Withdrawn by" in withdraw(browser, PRIOR, {1: "withdraw"}).text
    office.work("report")
    assert office.statuses(PRIOR) == ["preliminary", "withdrawn"]
    assert office.revisions(PROGRESSING)[-1][1].eyes[1].prior is None
    assert browser.get(old_prior).status_code == 404
    assert f'"/studies/{PRIOR}"' not in browser.get("/").text
    assert office.browser("rita").read("sign", PRIOR, 2).status_code == 422
    assert ("ada", "withdrew", PRIOR) in office.trail()


def test_a_reassigned_photograph_becomes_the_other_patients_and_goes_to_the_pacs(office):
    wrong = visits.study("20270101")
    original = visits.photograph(wrong, rgb=visits.thumbnail(), OtherPatientNames="Quillfeather", PatientAge="060Y")
    original.private_block(0x0009, "CAMERA", create=True).add_new(1, "LO", "Quillfeather")
    office.receive(original)
    withdraw(office.browser("rita"), 4, {5: "patient"}, **RIGHT_PATIENT)
    office.work("examine", "report")
    *_, study = office.rows(StudyRow)
    *_, instance = office.rows(InstanceRow)
    assert (study.patient.name, study.patient.birth_date, study.accession_number) == ("Łukasz^Other", "19700203", "B1")
    assert (study.header.date, office.statuses(study.id)) == ("20270101", ["preliminary"]) and study.uid != wrong.uid
    file = office.node.store.original(instance.key)
    copy = dcmread(file)
    assert copy.PixelData == original.PixelData and copy.SOPInstanceUID != original.SOPInstanceUID
    assert not [trace for trace in (b"Quillfeather", b"ID-4711", b"060Y") if trace in file.read_bytes()]
    assert [row.instance_id for row in office.rows(DeliveryRow) if row.kind == "original"] == [instance.id]


def test_a_photograph_relabelled_as_the_other_eye_is_reported_as_that_eye(office):
    browser = office.browser("rita")
    browser.read("sign", UNGRADABLE, 1)
    withdraw(browser, UNGRADABLE, {4: "R"}, seen=2)
    office.work("examine", "report")
    assert office.statuses(UNGRADABLE) == ["preliminary", "final", "withdrawn", "preliminary"]
    assert [photograph.eye for photograph in office.revisions(UNGRADABLE)[-1][1].photographs] == ["R"]


@pytest.mark.parametrize(
    ("fates", "fields", "cause"),
    [
        ({}, {}, "at least one"),
        ({1: "withdraw"}, {}, "at least one"),  # another study's
        ({4: "withdraw"}, {"reason": " "}, "Give a reason"),
        ({4: "R"}, {"reason": "x" * 5000}, "over the limit"),
        ({4: "withdraw"}, {"seen": 7}, "newer revision"),
        ({4: "L"}, {}, "already labelled"),
        ({4: "patient"}, RIGHT_PATIENT | {"born": ""}, "birth date"),
        ({4: "patient"}, RIGHT_PATIENT | {"id": "a\\b"}, "no backslash"),
        ({4: "patient"}, RIGHT_PATIENT | {"id": visits.PATIENT.id}, "another birth date"),
    ],
)
def test_a_refused_withdrawal_changes_nothing(office, fates, fields, cause):
    files = set(office.node.store.root.rglob("*.dcm"))
    assert cause in withdraw(office.browser("rita"), UNGRADABLE, fates, **fields).text
    assert office.statuses(UNGRADABLE) == ["preliminary"] and set(office.node.store.root.rglob("*.dcm")) == files
    assert [row.state for row in office.rows(InstanceRow)] == ["examined"] * 4
