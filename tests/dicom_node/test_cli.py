import json
import shutil
from dataclasses import replace

import PIL.Image
import pytest
from pydicom import dcmread, uid
from typer.testing import CliRunner

from dicom_node.cli import app
from dicom_node.demo.processes import free_port
from dicom_node.pacs import dimse
from tests.support import results, visits


@pytest.fixture
def retinode(tmp_path, monkeypatch, examine_once):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dicom_node.commands.analyze.examine", examine_once)
    monkeypatch.setenv("COLUMNS", "200")
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def save(name, study, eye="L"):
    visits.small(study, eye).save_as(name, enforce_file_format=True)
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
    assert [results.validator_errors(file) for file in (tmp_path / "out").rglob("*.dcm")] == [[]] * 7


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
    assert list(tmp_path.glob("out/seg-2.dcm"))
    retinode("analyze", save("other.dcm", visits.study()), "--out", "out")
    assert not list(tmp_path.glob("out/seg-2.dcm"))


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


def test_status_shows_outcome_revision_and_header_text_as_text(retinode, clinic, monkeypatch, reports_only):
    study = visits.study(accession_number="[red]A:smile:")
    clinic.screen(visits.photograph(study, rgb=visits.thumbnail()))
    monkeypatch.setenv("RETINODE_DATA_DIR", str(clinic.node.settings.data_dir))
    table = retinode("status").stdout
    assert "[red]A:smile:" in table and "RETAKE" in table and "(revision 1, preliminary)" in table
    assert json.loads(retinode("status", "--json").stdout)["studies"][0]["state"] == "delivered"


def test_status_without_a_ledger_says_so(retinode, monkeypatch):
    monkeypatch.setenv("RETINODE_DATA_DIR", "nowhere")
    run = retinode("status")
    assert (run.exit_code, "retinode serve" in run.stderr) == (2, True)


def configure(tmp_path, clinic, more=""):
    data_dir, port = clinic.node.settings.data_dir, clinic.archive.port
    (tmp_path / "retinode.toml").write_text(f"data_dir = '{data_dir}'\n{more}\n[pacs]\nport = {port}")


def test_check_passes_on_a_sound_installation_and_names_each_cure(
    retinode, clinic, tmp_path, monkeypatch, examine_once
):
    monkeypatch.setattr("analysis.examine", examine_once)
    configure(tmp_path, clinic)
    run = retinode("check")
    assert (run.exit_code, run.stdout.count("ok  ")) == (0, 7), run.stdout

    closed = f"127.0.0.1:{free_port()}"
    peers = f"hl7 = {{host = '127.0.0.1', port = {free_port()}}}\nfhir = {{url = 'http://{closed}'}}"
    urls = f"broker_url = 'redis://:hunter2@{closed}'\ndatabase_url = 'postgresql+psycopg://u:hunter2@{closed}/d'"
    configure(tmp_path, clinic, f"{urls}\n{peers}")
    clinic.node.store.root.chmod(0o755)
    clinic.archive.stop()
    for sop_class in uid.SegmentationStorage, dimse.GET:
        clinic.archive.ae.remove_supported_context(sop_class)
    clinic.archive.start()
    run = retinode("check")
    cures = "chmod 700", "database_url", "broker_url", "Segmentation Storage", "pacs.priors", "MLLP", "fhir.url"
    failures = [line for line in run.stdout.splitlines() if line.startswith("FAILED")]
    assert all(cure in line for cure, line in zip(cures, failures, strict=True)), run.stdout
    assert run.exit_code == 1 and "hunter2" not in run.stdout


def test_retry_analyses_again_what_failed(retinode, clinic, tmp_path, monkeypatch, reports_only):
    configure(tmp_path, clinic)
    with monkeypatch.context() as patch:
        patch.setattr("dicom_node.work.running.MOST_ATTEMPTS", 0)
        clinic.screen(visits.small(study := visits.study()))
    assert "no study 9" in retinode("retry", "9").stderr
    assert "again: 1" in retinode("retry").stdout
    clinic.work()
    assert [assessment.failed for assessment in clinic.assessments(study)] == [True, False]


def test_a_backup_restores_priors_and_unfinished_work(retinode, open_clinic, tmp_path, reports_only):
    clinic, before, today = open_clinic(), visits.study("20240101"), visits.study()
    configure(tmp_path, clinic)
    clinic.screen(visits.photograph(before))
    assert "3 new files" in retinode("backup", "copy").stdout
    clinic.send(visits.photograph(today))
    assert "1 new files" in retinode("backup", "copy").stdout
    assert "either empty or an earlier backup" in retinode("backup", ".").stderr
    shutil.rmtree(tmp_path / "node")
    shutil.copytree(tmp_path / "copy", tmp_path / "restored")
    restored = open_clinic(data_dir=tmp_path / "restored")
    restored.work()
    assert restored.priors(today) == [before.uid]
    assert len(restored.archive.stored) == 2
