"""A PACS on a real socket, which a test can stop or make refuse.

It is as careless as a PACS may be: a query for studies gets every study that it holds.
"""

from copy import deepcopy
from io import BytesIO

from pydicom import Dataset, dcmread, uid
from pynetdicom import AE, StoragePresentationContexts, build_context, build_role, evt

from dicom_node.demo.processes import free_port
from dicom_node.intake.commitment import COMMITMENT_INSTANCE
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.pacs.dimse import FIND, GET, MOVE

SYNTAXES = [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
LEVELS = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}


class Archive:
    def __init__(self):
        self.port, self.node_port, self.stored = free_port(), None, []
        self.statuses = {}
        """To answer with in place of success, by modality or by "FIND" or "GET"."""
        self.queries, self.retrieved, self.commitments = [], [], []
        self.ae = AE("PACS")
        for context in StoragePresentationContexts:
            self.ae.add_supported_context(context.abstract_syntax, SYNTAXES, scu_role=True, scp_role=True)
        for service in FIND, GET, MOVE, COMMITMENT:
            self.ae.add_supported_context(service)

    def start(self, ssl_context=None):
        handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_C_FIND, self._find), (evt.EVT_C_GET, self._get)]
        handlers += [(evt.EVT_C_MOVE, self._move), (evt.EVT_N_ACTION, self._note_commitment)]
        self.ae.start_server(("127.0.0.1", self.port), block=False, evt_handlers=handlers, ssl_context=ssl_context)

    def stop(self):
        self.ae.shutdown()

    def of(self, study, modality):
        return [item for item in self.stored if (item.StudyInstanceUID, item.Modality) == (study.uid, modality)]

    def answer_commitments(self):
        """On a new association, as most archives do."""
        roles, held = [build_role(COMMITMENT, scp_role=True)], {item.SOPInstanceUID for item in self.stored}
        association = self.ae.associate("127.0.0.1", self.node_port, [build_context(COMMITMENT)], ext_neg=roles)
        while self.commitments:
            answer = self.commitments.pop()
            asked = list(answer.ReferencedSOPSequence)
            answer.ReferencedSOPSequence = [item for item in asked if item.ReferencedSOPInstanceUID in held]
            answer.FailedSOPSequence = [item for item in asked if item.ReferencedSOPInstanceUID not in held]
            event_type = 2 if answer.FailedSOPSequence else 1
            assert association.send_n_event_report(answer, event_type, COMMITMENT, COMMITMENT_INSTANCE)[0].Status == 0
        association.release()

    def _store(self, event):
        # A receiver in this process turns on chunked receiving for all of pynetdicom.
        chunked = event.request._dataset_path
        item = dcmread(BytesIO(chunked.read_bytes() if chunked else event.encoded_dataset()))
        status = self.statuses.get(item.Modality, 0)
        if not status:
            self.stored.append(item)
        return status

    def _matching(self, query):
        keys = [keyword for keyword in LEVELS.values() if query.get(keyword)]
        matches = (item for item in self.stored if all(item.get(key) == query.get(key) for key in keys))
        return list({item.get(LEVELS[query.QueryRetrieveLevel]): item for item in matches}.values())

    def _find(self, event):
        query = event.identifier
        self.queries.append(query)
        if status := self.statuses.get("FIND"):
            yield status, None
        for item in self._matching(query):
            answer = Dataset()
            answer.update({tag: item[tag] for tag in (0x00080005, *query.keys()) if tag in item})
            yield 0xFF00, answer

    def _get(self, event):
        matches = self._matching(event.identifier)
        yield len(matches)
        for item in matches:
            if status := self.statuses.get("GET"):
                yield status, None
            self.retrieved.append(item.SOPInstanceUID)
            yield 0xFF00, deepcopy(item)

    def _move(self, event):
        kinds = {(item.SOPClassUID, item.file_meta.TransferSyntaxUID) for item in self._matching(event.identifier)}
        yield "127.0.0.1", self.node_port, {"contexts": [build_context(*kind) for kind in kinds]}
        yield from self._get(event)

    def _note_commitment(self, event):
        self.commitments.append(event.action_information)
        return 0, None
