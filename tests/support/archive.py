"""A PACS on a real socket, which a test can stop or make refuse."""

from io import BytesIO

from pydicom import dcmread
from pynetdicom import AE, StoragePresentationContexts, evt

from dicom_node.demo.processes import free_port


class Archive:
    def __init__(self):
        self.port, self.stored, self.statuses = free_port(), [], {}
        self.ae = AE("PACS")
        self.ae.supported_contexts = StoragePresentationContexts

    def start(self):
        self.ae.start_server(("127.0.0.1", self.port), block=False, evt_handlers=[(evt.EVT_C_STORE, self._store)])

    def stop(self):
        self.ae.shutdown()

    def of(self, study, modality):
        return [item for item in self.stored if (item.StudyInstanceUID, item.Modality) == (study.uid, modality)]

    def _store(self, event):
        # A receiver in this process turns on chunked receiving for all of pynetdicom.
        chunked = event.request._dataset_path
        item = dcmread(BytesIO(chunked.read_bytes() if chunked else event.encoded_dataset()))
        status = self.statuses.get(item.Modality, 0)
        if not status:
            self.stored.append(item)
        return status
