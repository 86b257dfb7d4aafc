"""What every part of the service works on."""

import errno
import shutil
from dataclasses import dataclass

from sqlalchemy.exc import OperationalError

from dicom_node.errors import UserError
from dicom_node.ledger.database import Ledger
from dicom_node.settings import Settings
from dicom_node.store import Store

_FLOOR_BYTES, _FLOOR_SHARE = 2**30, 0.05


@dataclass(frozen=True)
class Node:
    settings: Settings
    store: Store
    ledger: Ledger

    @classmethod
    def open(cls, settings: Settings) -> Node:
        return cls(settings, Store(settings.data_dir), Ledger(settings))

    def prepare(self) -> None:
        """Create the data folder, and bring the ledger up to this version's schema."""
        try:
            self.store.create()
            self.ledger.migrate()
        except OSError as error:
            raise UserError(f"cannot use data_dir {self.settings.data_dir}: {error.strerror}") from error
        except OperationalError as error:
            raise UserError(f"cannot open the ledger: {error.orig}") from error

    def room(self) -> int:
        """Free bytes above the floor, which is kept so that what was acknowledged can still be reported."""
        disk, floor_mb = shutil.disk_usage(self.store.root), self.settings.storage.min_free_mb
        return disk.free - (min(_FLOOR_BYTES, int(_FLOOR_SHARE * disk.total)) if floor_mb is None else floor_mb * 2**20)

    def require_room(self) -> None:
        if self.room() < 0:
            raise OSError(errno.ENOSPC, "free space is below the floor")
