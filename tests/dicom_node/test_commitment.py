"""Storage commitment, as its provider to cameras and as its user of the PACS."""

from queue import Queue

import pytest
from pydicom import Dataset, uid
from pynetdicom import AE, build_context, evt

from dicom_node.demo.processes import free_port
from dicom_node.intake.commitment import COMMITMENT_INSTANCE
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.ledger.tables import DeliveryRow, InstanceRow
from tests.support.visits import small, study

pytestmark = pytest.mark.usefixtures("reports_only")


@pytest.fixture
def answers():
    return Queue()


@pytest.fixture
def listening(answers):
    def note(event):
        answers.put((event.event_type, event.event_information))
        return 0, None

    return [(evt.EVT_N_EVENT_REPORT, note)]


def ask(clinic, objects, handlers=()):
    request = Dataset()
    request.TransactionUID, request.ReferencedSOPSequence = "1.2.3", [Dataset() for _ in objects]
    for reference, item in zip(request.ReferencedSOPSequence, objects, strict=True):
        reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = item.SOPClassUID, item.SOPInstanceUID
    association = AE("CAMERA").associate("127.0.0.1", clinic.port, [build_context(COMMITMENT)], evt_handlers=handlers)
    assert association.send_n_action(request, 1, COMMITMENT, COMMITMENT_INSTANCE)[0].Status == 0
    return association


def test_a_camera_is_told_the_truth_on_its_own_association(clinic, answers, listening):
    objects = _, _, other_class, never_sent = [small(study()) for _ in range(4)]
    clinic.send(*objects[:3])
    other_class.SOPClassUID = uid.VLPhotographicImageStorage
    clinic.node.store.original(clinic.rows(InstanceRow)[1].key).write_bytes(b"rotted")
    association = ask(clinic, objects, listening)
    event_type, answer = answers.get(timeout=60)
    association.abort()
    assert (event_type, answer.TransactionUID) == (2, "1.2.3")
    assert [item.ReferencedSOPInstanceUID for item in answer.ReferencedSOPSequence] == [objects[0].SOPInstanceUID]
    assert [item.FailureReason for item in answer.FailedSOPSequence] == [0x0110, 0x0119, 0x0112]


def test_a_camera_with_an_address_is_called_back_until_it_answers(open_clinic, answers, listening):
    address, camera = {"host": "127.0.0.1", "port": free_port()}, AE("CAMERA")
    clinic, sent = open_clinic(caller_addresses={"CAMERA": address}), small(study())
    clinic.send(sent)
    ask(clinic, [sent]).release()
    clinic.work()
    assert "CAMERA at 127.0.0.1" in clinic.status().problems[0]
    camera.add_supported_context(COMMITMENT, scu_role=False, scp_role=True)
    camera.start_server(tuple(address.values()), block=False, evt_handlers=listening)
    clinic.skip_the_wait()
    clinic.work()
    camera.shutdown()
    assert (answers.get_nowait()[0], clinic.status().jobs) == (1, 0)


def test_what_the_pacs_will_not_commit_to_is_sent_again(open_clinic, archive):
    clinic = open_clinic(pacs={"commitment": True, "forward_originals": True}, allowed_callers=["CAMERA"])
    lost = clinic.screen(small(study()))
    archive.stored.remove(lost)
    for expected in [True, False], [True, True]:
        for _ in range(2):
            clinic.skip_the_wait()
            clinic.work()
        archive.answer_commitments()
        assert [bool(row.delivered_at and not row.commit_due_at) for row in clinic.rows(DeliveryRow)] == expected
    assert archive.stored[-1] == lost
