"""`retinode backup`: a copy of the ledger and the files, made while the node runs."""

import os
import shutil
import subprocess
from pathlib import Path

from dicom_node.errors import UserError
from dicom_node.node import Node
from dicom_node.store import KEPT_FOLDERS, Store

_MARK = "retinode-backup"


def back_up(node: Node, folder: Path) -> int:
    """Bring `folder` up to date, and return how many files were copied.

    The ledger is read first. A file is stored before its row and never changed, so every row in the
    copy has its file. The copied ledger takes its place last, so a backup that is cut short leaves the one before.
    """
    folder, root = folder.resolve(), node.store.root
    if folder.is_relative_to(root) or (folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists()):
        raise UserError(f"{folder} must be outside data_dir, and either empty or an earlier backup")
    if not node.store.incoming.is_dir():
        raise UserError(f"{root} is not a node's data folder: is this the configuration that the node runs with?")
    copy = Store(folder)
    copy.create()
    (folder / _MARK).touch()
    ledger = copy.incoming / "ledger"
    ledger.unlink(missing_ok=True)
    name = _copy_ledger(node, ledger)
    copied = 0
    for file in (file for kept in KEPT_FOLDERS for file in (root / kept).glob("*/*")):
        if not (target := folder / file.relative_to(root)).exists():
            try:
                draft = shutil.copyfile(file, copy.incoming / "file")
            except FileNotFoundError:
                continue  # removed meanwhile, by retention or as a repeat
            copy.keep(draft, target)
            copied += 1
    for stale in folder.glob("ledger.sqlite-*"):  # the journal of an earlier copy that someone opened
        stale.unlink()
    copy.keep(ledger, folder / name)
    return copied


def _copy_ledger(node: Node, file: Path) -> str:
    engine = node.ledger.engine
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
        return "ledger.sqlite"
    url = engine.url
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    environment = os.environ | ({"PGPASSWORD": url.password} if url.password else {})
    dump = subprocess.run(["pg_dump", "--format=custom", "--no-password", "--file", file, address], env=environment)
    if dump.returncode:
        raise UserError("pg_dump failed")
    return "ledger.dump"
