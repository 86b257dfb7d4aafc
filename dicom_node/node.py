"""What every part of the service works on."""

from dataclasses import dataclass

from dicom_node.ledger.database import Ledger
from dicom_node.settings import Settings
from dicom_node.store import Store


@dataclass(frozen=True)
class Node:
    settings: Settings
    store: Store
    ledger: Ledger

    @classmethod
    def open(cls, settings: Settings) -> "Node":
        return cls(settings, Store(settings.data_dir), Ledger(settings))

    def prepare(self) -> None:
        """Create the data folder, and bring the ledger up to this version's schema."""
        self.store.create()
        self.ledger.migrate()
