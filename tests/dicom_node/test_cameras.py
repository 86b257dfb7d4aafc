"""The service learns each camera's dirt from its stream."""

import shutil
from dataclasses import replace
from math import dist

from dicom_node.ledger.tables import InstanceRow
from dicom_node.work.examining import photo_of
from tests.support import visits
from tests.support.dirty_camera import SPECK, WOUND, other_patients, spotted


def test_dirt_is_learnt_for_its_own_camera_and_kept_with_the_result(clinic, shared_data, reports_only):
    def screen(rgb, patient, **device):
        study = visits.study(patient=replace(visits.PATIENT, id=patient))
        clinic.screen(visits.photograph(study, None, rgb, **device))
        return clinic.assessments(study)[-1].photographs[0].dirt

    *others, last = other_patients(shared_data, 7)
    assert [screen(spotted(rgb, SPECK), f"P{number}") for number, rgb in enumerate(others)][0] == ()
    assert screen(spotted(last, SPECK, WOUND), "ELSEWHERE", DeviceSerialNumber="another") == ()
    dirt = screen(spotted(last, SPECK, WOUND), "HERE")
    assert [any(dist((mark.x, mark.y), place) < 6 for mark in dirt) for place in (SPECK, WOUND)] == [True, False]

    key = clinic.rows(InstanceRow)[-1].key
    first = photo_of(clinic.node, key)
    shutil.rmtree(clinic.node.store.root / "findings")
    again = photo_of(clinic.node, key)
    assert (again.dirt, again.risks, again.candidates) == (dirt, first.risks, first.candidates)
