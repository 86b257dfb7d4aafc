"""The node against a real archive. `test_orthanc.py` runs these inside the hospital's network."""

import socket
from dataclasses import replace

import httpx2
import pytest

from dicom_node.commands.serve import start_retention
from dicom_node.demo import camera
from dicom_node.demo.processes import wait_for
from dicom_node.ledger.tables import DeliveryRow, InstanceRow
from tests.support import visits
from tests.support.visits import PATIENT, photograph, small, study

pytestmark = pytest.mark.usefixtures("reports_only")
DICOMWEB = "http://127.0.0.1:8042/dicom-web"


@pytest.fixture
def open_node(open_clinic):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    return lambda storage=(), **pacs: open_clinic(
        port=11112, issuer="SITE", storage=dict(storage), pacs={"port": 4242, "dicomweb_url": DICOMWEB} | pacs
    )


def archive(*objects):
    assert camera.send(objects, 4242) == [0] * len(objects)


def modalities(of_study):
    series = httpx2.get(f"{DICOMWEB}/studies/{of_study.uid}/series", trust_env=False).json()
    return sorted(each["00080060"]["Value"][0] for each in series)


@pytest.mark.parametrize("route", ["get", "move", "dicomweb"])
def test_the_prior_comes_by_each_route_and_no_decoy_does(open_node, route):
    clinic = open_node(priors=route, results="dicomweb" if route == "dicomweb" else "dicom")
    patient = replace(PATIENT, id=f"{route} é/*")
    before = study("20200101", replace(patient, issuer="SITE"))
    other_eye, today = study("20220101", patient), study("20250310", patient)
    strangers = {"issuer": "OTHER"}, {"birth_date": "19600102"}, {"id": f"{route} é/7"}, {"id": ""}
    wanted = photograph(before), photograph(other_eye, "R")
    archive(*wanted, *(photograph(study("20230101", replace(patient, **change))) for change in strangers))
    archive(photograph(study("20260101", patient)), photograph(study("20240101", patient), Manufacturer="Retinode"))
    clinic.send(sent := photograph(today, rgb=visits.pixels("L", (0, 1, 3, 4), 2)))
    clinic.work()
    assert (clinic.priors(today), clinic.status().problems) == ([before.uid], [])
    assert {row.uid for row in clinic.rows(InstanceRow)} == {item.SOPInstanceUID for item in (sent, *wanted)}
    assert (modalities(today), modalities(before)) == (["SR"], ["OP"])


def test_a_patient_without_an_id_gets_no_ones_prior(open_node):
    clinic, nobody = open_node(priors="get"), replace(PATIENT, id="")
    archive(photograph(study("20240101", nobody)))
    clinic.send(photograph(today := study(patient=nobody)))
    clinic.work()
    assert (clinic.priors(today), len(clinic.rows(InstanceRow))) == (["unidentified"], 1)


def test_forwarded_originals_are_committed_and_then_removed(open_node):
    clinic = open_node(storage={"retention_days": 1e-9}, forward_originals=True, commitment=True)
    clinic.send(small(today := study(patient=replace(PATIENT, id="FORWARDED"))))
    clinic.work(unless=lambda job: job.kind == "commit")
    clinic.sign(today)

    def committed():
        clinic.work()
        return all(row.delivered_at and not row.commit_due_at for row in clinic.rows(DeliveryRow))

    wait_for(committed, "storage commitment", 120)
    start_retention(clinic.node)
    clinic.work(unless=lambda job: job.kind != "retain" or clinic.rows(InstanceRow)[0].removed_at)
    assert modalities(today) == ["OP", "SR", "SR"]
    assert not list(clinic.node.store.root.glob("*/*/*"))
