"""The data folder. Files are named by random keys, so that no header value reaches a path."""

import hashlib
import os
import time
from pathlib import Path
from uuid import uuid4

KEPT_FOLDERS = "originals", "findings", "results"
_ABANDONED_SECONDS = 3600


def new_key() -> str:
    return uuid4().hex


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.incoming = root / "incoming"
        self.queue = root / "queue"

    def create(self) -> None:
        if self.root.is_dir() and not any(self.root.iterdir()) and self.root.stat().st_uid == os.geteuid():
            self.root.chmod(0o700)  # made for us by hand. One that holds other things is not ours to close
        for folder in self.root, self.incoming, self.queue:
            _make_folder(folder)

    def original(self, key: str) -> Path:
        return self._path("originals", key, ".dcm")

    def findings(self, key: str, version: str) -> Path:
        return self._path("findings", key, f".{hashlib.sha256(version.encode()).hexdigest()[:12]}.photo")

    def all_findings(self, key: str) -> list[Path]:
        return list(self._path("findings", key, "").parent.glob(f"{key}.*"))

    def result(self, key: str) -> Path:
        return self._path("results", key, ".dcm")

    def write(self, path: Path, content: bytes) -> None:
        draft = self.incoming / new_key()
        try:
            draft.write_bytes(content)
            self.keep(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def keep(self, draft: Path, path: Path) -> None:
        """Move a file out of `incoming`, whole or not at all, and to stay even if the power fails."""
        draft.chmod(0o600)
        _sync(draft)
        _make_folder(path.parent)
        draft.replace(path)
        _sync(path.parent)

    def clear_abandoned(self) -> None:
        """Remove what broken transfers and killed workers left half written."""
        for draft in self.incoming.iterdir():
            try:
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()
            except FileNotFoundError:
                continue  # it was finished meanwhile

    def _path(self, folder: str, key: str, suffix: str) -> Path:
        return self.root / folder / key[:2] / f"{key}{suffix}"


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
