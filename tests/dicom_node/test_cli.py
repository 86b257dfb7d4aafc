import json
from dataclasses import replace

import PIL.Image
import pytest
from pydicom import dcmread
from typer.testing import CliRunner

from dicom_node.cli import app
from tests.support import results, visits


@pytest.fixture
def retinode(tmp_path, monkeypatch, examine_once):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dicom_node.commands.analyze.examine", examine_once)
    monkeypatch.setenv("COLUMNS", "200")
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def save(name, study, eye="L"):
    visits.photograph(study, eye).save_as(name, enforce_file_format=True)
    return name


def test_analyze_compares_two_pictures_and_writes_valid_objects(retinode, tmp_path, programs):
    programs("dciodvfy")
    PIL.Image.fromarray(visits.pixels()).save("before.png", compress_level=1)
    PIL.Image.fromarray(visits.pixels("L", (0, 1, 3, 4), 2)).save("[bold]today.jpg", quality=95)
    run = retinode("analyze", "[bold]today.jpg", "--prior", "before.png", "--out", "out")
    assert run.exit_code == 0
    assert "[bold]today.jpg" in run.stdout
    report, photograph = dcmread("out/report.dcm"), dcmread("out/photograph-1.dcm")
    assert {group["Source"] for group in results.lesions(report, "new")} == {photograph.SOPInstanceUID}
    assert [results.validator_errors(file) for file in (tmp_path / "out").rglob("*.dcm")] == [[]] * 4


def test_analyze_keeps_studies_apart_and_passes_over_its_own_results(retinode, tmp_path):
    studies = [visits.study(), visits.study(patient=replace(visits.PATIENT, id="2"))]
    save("IM0001", studies[0]), save("IM0002", studies[1])
    (tmp_path / "notes.txt").write_text("not a photograph")
    for _ in range(2):
        assert retinode("analyze", ".", "--out", "out").exit_code == 0
        reports = map(dcmread, sorted((tmp_path / "out").rglob("report.dcm")))
        assert [report.StudyInstanceUID for report in reports] == [study.uid for study in studies]


def test_analyze_leaves_nothing_of_an_earlier_run_beside_its_results(retinode, tmp_path):
    study = visits.study()
    retinode("analyze", save("left.dcm", study), save("right.dcm", study, "R"), "--out", "out")
    retinode("analyze", save("other.dcm", visits.study()), "--out", "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["findings.json", "report.dcm", "seg-1.dcm"]


def test_analyze_names_an_unreadable_file_and_goes_on(retinode, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.dcm").write_bytes((tmp_path / save("cut.dcm", visits.study())).read_bytes()[:400])
    run = retinode("analyze", "empty.jpg", "cut.dcm", save("good.dcm", visits.study()), "--out", "out")
    assert run.exit_code == 1
    assert all(words in run.stdout for words in ("NOT ANALYSED", "empty.jpg", "cut.dcm", "Left eye:"))


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (visits.study("20240101", replace(visits.PATIENT, id="2")), "another patient"),
        (visits.study("20260101"), "earlier"),
    ],
)
def test_analyze_refuses_a_prior_that_cannot_be_one(retinode, prior, message):
    run = retinode("analyze", save("now.dcm", visits.study()), "--prior", save("prior.dcm", prior), "--out", "out")
    assert run.exit_code == 2
    assert message in run.stderr


def test_status_shows_outcome_revision_and_header_text_as_text(retinode, clinic, monkeypatch):
    study = visits.study(accession_number="[red]A:smile:")
    clinic.screen(visits.photograph(study, rgb=visits.thumbnail()))
    monkeypatch.setenv("RETINODE_DATA_DIR", str(clinic.node.settings.data_dir))
    table = retinode("status").stdout
    assert "[red]A:smile:" in table and "UNGRADABLE (revision 1, preliminary)" in table
    assert json.loads(retinode("status", "--json").stdout)["studies"][0]["state"] == "delivered"


def test_status_without_a_ledger_says_so(retinode, monkeypatch):
    monkeypatch.setenv("RETINODE_DATA_DIR", "nowhere")
    run = retinode("status")
    assert (run.exit_code, "retinode serve" in run.stderr) == (2, True)
