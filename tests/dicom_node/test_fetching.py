"""Priors from a PACS that answers every query with all that it holds."""

import socket
from dataclasses import replace

import pytest

from dicom_node import association
from dicom_node.commands.retry import retry
from dicom_node.ledger.tables import InstanceRow, StudyRow
from tests.support import results, visits
from tests.support.visits import PATIENT, photograph, small, study

pytestmark = pytest.mark.usefixtures("reports_only")


@pytest.mark.parametrize("route", ["get", "move"])
def test_only_what_is_needed_is_fetched_and_it_starts_no_report_or_search(open_clinic, archive, route):
    clinic = open_clinic(pacs={"priors": route}, allowed_callers=["CAMERA"])
    oldest, gradable, ungradable, today = (study(f"{year}0101") for year in (2021, 2022, 2023, 2024))
    wanted = [small(ungradable), photograph(gradable)]
    archive.stored += [photograph(oldest), *wanted, small(ungradable, Modality="OPT", SeriesInstanceUID="1.2")]
    clinic.screen(photograph(today))
    assert clinic.priors(today) == [gradable.uid]
    assert archive.retrieved == [item.SOPInstanceUID for item in wanted]
    assert [item.StudyInstanceUID for item in archive.stored if item.Modality == "SR"] == [today.uid]
    assert [row.study_uid for row in clinic.status().studies] == [today.uid]
    assert (clinic.status().jobs, [row.search_began_at for row in clinic.rows(StudyRow)[1:]]) == (0, [0, 0])


def test_decoys_in_the_answers_are_not_fetched(open_clinic, archive):
    clinic, patient = open_clinic(pacs={"priors": "get"}, issuer="SITE"), replace(PATIENT, id="ID-*")
    changes = {"issuer": "OTHER"}, {"birth_date": "19600102"}, {"id": "ID-4"}, {"id": ""}
    archive.stored += [small(study("20240101", replace(patient, **change))) for change in changes]
    archive.stored.append(small(study("20260101", patient)))
    clinic.screen(photograph(today := study("20250310", patient)))
    assert (clinic.priors(today), archive.retrieved) == (["no_prior_found"], [])
    assert [query.PatientID for query in archive.queries] == ["ID-?"]
    clinic.screen(small(study(patient=replace(PATIENT, id=""))))
    assert len(archive.queries) == 1


@pytest.mark.parametrize(("born", "reason"), [(PATIENT.birth_date, "issuer_unknown"), ("19600102", "no_prior_found")])
def test_a_study_that_only_the_issuer_keeps_out_is_not_called_absent(open_clinic, archive, born, reason):
    clinic = open_clinic(pacs={"priors": "get"})
    archive.stored.append(small(study("20240101", replace(PATIENT, issuer="ADDED", birth_date=born))))
    clinic.screen(photograph(today := study("20250310", replace(PATIENT, issuer=""))))
    assert (clinic.priors(today), archive.retrieved) == ([reason], [])


def test_an_object_whose_header_belies_the_answer_is_dropped(open_clinic, archive):
    clinic, before = open_clinic(pacs={"priors": "get"}), study("20240101")
    stranger = photograph(replace(before, patient=replace(PATIENT, birth_date="19700101")))
    archive.stored += [stranger, photograph(before, Manufacturer="Retinode")]
    clinic.screen(photograph(today := study()))
    assert (clinic.priors(today), len(archive.retrieved)) == (["no_prior_found"], 2)
    assert len(clinic.rows(InstanceRow)) == 1


@pytest.mark.parametrize(("service", "reason"), [("FIND", "query_failed"), ("GET", "retrieve_failed")])
def test_a_failing_archive_is_named_and_a_revision_follows_with_the_prior(open_clinic, archive, service, reason):
    clinic, before, today = open_clinic(pacs={"priors": "get"}), study("20240101"), study()
    archive.stored.append(photograph(before))
    archive.statuses[service] = 0xC000
    assert "no prior" not in results.impression(clinic.screen(photograph(today))).lower()
    assert "0xC000" in clinic.status().problems[0]
    archive.statuses.clear()
    assert retry(clinic.node, [], None) == 1
    clinic.work()
    assert (clinic.priors(today), clinic.status().problems) == ([reason, before.uid], [])


def test_a_silent_archive_does_not_hold_up_the_report(open_clinic, monkeypatch):
    monkeypatch.setattr(association, "QUERY_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clinic = open_clinic(pacs={"priors": "get", "port": silent.getsockname()[1]})
        clinic.send(photograph(today := study()))
        clinic.work(unless=lambda job: job.kind == "deliver" or job.error)
    assert clinic.priors(today) == ["query_failed"]


@pytest.mark.parametrize(("wait", "reported"), [(3600, []), (0, ["prior_pending"])])
def test_a_report_waits_out_a_backlog_but_an_outage_only_so_long(open_clinic, archive, wait, reported):
    clinic = open_clinic(pacs={"priors": "get", "prior_wait_seconds": wait})
    clinic.send(small(study(patient=replace(PATIENT, id="FIRST"))), photograph(today := study()))
    clinic.work(unless=lambda job: job.kind == "search")
    assert clinic.priors(today) == []
    archive.stop()
    clinic.skip_the_wait()
    clinic.work(unless=lambda job: job.error or job.kind == "report")
    clinic.work(unless=lambda job: job.error)
    assert clinic.priors(today) == reported
    archive.start()
    clinic.skip_the_wait()
    clinic.work()
    assert clinic.priors(today) == [*reported, "no_prior_found"]


def test_a_move_that_goes_elsewhere_is_a_failure_and_not_an_absence(open_clinic, archive):
    clinic = open_clinic(pacs={"priors": "move"})
    archive.stored.append(small(study("20240101")))
    archive.node_port = archive.port
    clinic.screen(photograph(today := study()))
    assert clinic.priors(today) == ["retrieve_failed"]


def test_a_fetched_prior_that_the_camera_then_sends_gets_its_own_report(open_clinic, archive):
    clinic, before = open_clinic(pacs={"priors": "move"}), small(study("20240101"))
    archive.stored.append(before)
    clinic.screen(small(study()))
    assert archive.retrieved == [before.SOPInstanceUID]
    assert not results.values(clinic.screen(before, caller="PACS"), "Check patient and eye")
    assert clinic.status().total_studies == 2


def test_the_second_eye_gets_a_search_of_its_own(open_clinic, archive):
    clinic, older, newer, today = open_clinic(pacs={"priors": "get"}), study("20230101"), study("20240101"), study()
    archive.stored += [photograph(older, "R"), photograph(newer, "L")]
    clinic.screen(photograph(today, "L", visits.blurred()))
    assert len(archive.retrieved) == 1
    clinic.screen(photograph(today, "R"))
    assert clinic.priors(today, "R")[-1] == older.uid
