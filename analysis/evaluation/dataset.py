"""A folder of labelled photographs, described by its index.csv."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2

from analysis.arrays import Image, Mask


@dataclass(frozen=True)
class Sample:
    folder: Path
    row: dict[str, str]

    @property
    def id(self) -> str:
        return self.row["id"]

    def image(self) -> Image:
        return _read(self.folder / self.row["image"], cv2.IMREAD_COLOR_RGB)

    def mask(self, column: str) -> Mask | None:
        """None for an empty cell, which means that the finding is absent."""
        cell = self.row[column]
        return _read(self.folder / cell, cv2.IMREAD_GRAYSCALE) > 0 if cell else None


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def read_samples(folder: Path, split: str | None = None) -> list[Sample]:
    """The photographs of one split, or all of them. An index with no split column is all "test"."""
    rows = read_table(folder / "index.csv")
    return [Sample(folder, row) for row in rows if split in (None, row.get("split", "test"))]


def _read(path: Path, flags: int) -> Image:
    image = cv2.imread(str(path), flags)
    if image is None:
        raise ValueError(f"{path} is missing or is not a picture")
    return image
