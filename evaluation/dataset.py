"""A folder of labelled photographs, described by its index.csv."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, nan
from pathlib import Path

import cv2
import numpy as np

from analysis import Image, Mask
from evaluation.staple import staple

_SPLITS = "train", "validation", "test"
_NOTHING_FOUND = "-"


@dataclass(frozen=True)
class Sample:
    folder: Path
    row: dict[str, str]

    @property
    def id(self) -> str:
        return self.row.get("id") or self.row["image"]

    def image(self) -> Image:
        return self._read(self.row["image"], cv2.IMREAD_COLOR_RGB)

    def mask(self, column: str) -> Mask | None:
        """None for an empty cell, which means that the finding is absent.

        Several graders' files, separated by "|", are merged by STAPLE. A "-" is a grader who found nothing.
        """
        names = [name.strip() for name in self.row[column].split("|")]
        drawn = [self._read_mask(name) for name in names if name and name != _NOTHING_FOUND]
        if not drawn:
            return None
        if len({mask.shape for mask in drawn}) > 1:
            raise self.error(f"the graders' masks in {column} differ in size")
        return staple(drawn + [drawn[0] & False] * names.count(_NOTHING_FOUND))

    def number(self, column: str) -> float | None:
        """None for a missing column or an empty cell."""
        if not (cell := self.row.get(column)):
            return None
        try:
            value = float(cell)
        except ValueError:
            value = nan
        if not isfinite(value):
            raise self.error(f"{column} is {cell!r}; write a number such as 0.5")
        return value

    def choice(self, column: str, *allowed: str) -> str | None:
        """The cell as spelled in `allowed`; None for a missing column or an empty cell."""
        if not (cell := self.row.get(column)):
            return None
        for word in allowed:
            if word.casefold() == cell.casefold().removesuffix(".0"):  # as pandas saves a column with gaps
                return word
        raise self.error(f"{column} is {cell!r}; write one of {', '.join(allowed)}")

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.folder / 'index.csv'}, photograph {self.id}: {problem}")

    def _read_mask(self, name: str) -> Mask:
        # In colour and at full depth, or a mask of dim reds or 16-bit ones would round to nothing.
        return np.asarray(self._read(name, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).any(axis=2))

    def _read(self, name: str, flags: int) -> Image:
        path = self.folder / name.replace("\\", "/")
        image = cv2.imread(str(path), flags) if path.is_file() else None
        if image is None:
            raise self.error(f"{name!r} is missing or is not a picture")
        return image


def read_table(path: Path, *required: str) -> list[dict[str, str]]:
    """A comma-separated UTF-8 table's rows, by snake_case column name, without blank rows or padding."""
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            lines = [[cell.strip() for cell in line] for line in csv.reader(file, skipinitialspace=True)]
    except (OSError, UnicodeError, csv.Error) as error:
        raise ValueError(f"{path} cannot be read as UTF-8 CSV: {error}") from error
    header, *rows = [line for line in lines if any(line)] or [[]]
    columns = ["_".join(name.lower().replace("-", " ").split()) for name in header]
    if missing := [name for name in required if name not in columns]:
        raise ValueError(f"{path} needs a first row that names the column {missing[0]!r}, with commas between columns")
    if overlong := next((row for row in rows if any(row[len(columns) :])), None):
        raise ValueError(f"{path} has a row with more cells than columns: {','.join(overlong)}")
    return [dict(zip(columns, row + [""] * len(columns), strict=False)) for row in rows]


def read_samples(folder: Path, split: str | None = None) -> list[Sample]:
    """The photographs of one split, or all of them. A row that names no split is "test"."""
    samples = [Sample(folder, row) for row in read_table(folder / "index.csv", "image")]
    return [sample for sample in samples if split in (None, sample.choice("split", *_SPLITS) or "test")]


def spread[Item](items: Sequence[Item], most: int | None) -> list[Item]:
    """At most `most` of the items, evenly spaced."""
    count = min(len(items), len(items) if most is None else most)
    return [items[index] for index in np.linspace(0, len(items) - 1, count, dtype=int)]
