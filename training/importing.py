"""Lay out a set that is published as a git repository, in the form that evaluation and training read."""

import argparse
import csv
import gzip
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from analysis.arrays import Image, Mask
from evaluation.dataset import read_samples, read_table

type Row = dict[str, object]
"""An index row. A path is a file to copy, and an array a mask to save."""

_EYES = {"left": "L", "right": "R"}
_RAHIM_GRADES = {1: 0, 4: 2, 5: 2, 6: 3, 7: 3, 8: 4, 9: 4, 10: 4}
"""By class. Its "mild" allows more than microaneurysms, so those eyes get no grade."""
_RAHIM_MACULOPATHY = 3, 5, 7, 9
_ODIR_GRADES = {
    "mild non ?proliferative": 1,
    "moderate non ?proliferative": 2,
    "severe non ?proliferative": 3,
    "^(severe )?proliferative diabetic": 4,
    "^normal fundus$": 0,
}
_DIARETDB1_KINDS = {"ma": "redsmalldots", "he": "hemorrhages", "ex": "hardexudates", "se": "softexudates"}


def _grey(path: Path) -> Image:
    picture = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    if picture is None:
        raise ValueError(f"{path} is missing or is not a picture")
    return picture


def _rahim(clones: Path, data: Path) -> Iterator[Row]:
    """Odd-numbered patients below 299. The others are kept for external validation."""
    for path in sorted((clones / "DR-image-dataset").glob("*/*/Patient*.jpg"), key=lambda path: path.name):
        patient, kind = int(path.stem[7:-2]), int(path.parent.name.split()[0])
        if patient % 2 and patient < 299:
            yield {
                "image": path,
                "split": "test" if patient % 6 == 5 else "train",
                "patient": patient,
                "eye": path.stem[-1],
                "dr_grade": _RAHIM_GRADES.get(kind),
                "has_dr": int(kind > 1),
                "maculopathy": None if kind == 10 else int(kind in _RAHIM_MACULOPATHY),
            }


def _odir_rest(clones: Path, data: Path) -> Iterator[Row]:
    """What `odir` lacks, less the fellow eyes of its test patients."""
    root = clones / "Ocular-Disease-Recognition"
    taken = {sample.id for sample in read_samples(data / "odir")}
    tested = {sample.row["patient"] for sample in read_samples(data / "odir", "test")}
    for patient, row in {row["id"]: row for row in read_table(root / "full_df.csv")}.items():
        for side, eye in _EYES.items():
            path = root / "preprocessed_images" / f"{patient}_{side}.jpg"
            if path.exists() and path.stem not in taken and patient not in tested:
                labels = _odir_labels(re.split(r"\s*[,，]\s*", row[f"{side}_diagnostic_keywords"]))
                yield {"image": path, "split": "train", "patient": patient, "eye": eye, **labels}


def _odir_labels(keywords: list[str]) -> Row:
    def says(pattern: str) -> int:
        return int(any(re.search(pattern, keyword) for keyword in keywords))

    has = {"dr": says("diabetic|proliferative"), "amd": says("age-related"), "glaucoma": says("glaucoma")}
    named = [disease for disease in has if has[disease]]
    plain = "normal" if set(keywords) <= {"normal fundus", "lens dust"} else "other"
    return {
        "disease": "multiple" if len(named) > 1 else next(iter(named), plain),
        "dr_grade": next((grade for words, grade in _ODIR_GRADES.items() if says(words)), None),
        **{f"has_{disease}": value for disease, value in has.items()},
        "drusen": says("drusen"),
        "keywords": ";".join(keywords),
    }


def _hei_med(clones: Path, data: Path) -> Iterator[Row]:
    for path in sorted((clones / "HEI-MED" / "DMED").glob("*.jpg")):
        yield {"image": path, "split": "train", "mask_ex": _hei_med_exudates(path)}


def _hei_med_exudates(photograph: Path) -> Mask:
    """The map holds each pixel's blob number, after three integers. The GND file names the blobs."""
    numbers = np.frombuffer(gzip.decompress(photograph.with_suffix(".map.gz").read_bytes()), "<i4")
    lines = photograph.with_suffix(".GND").read_text("latin-1").splitlines()
    count, *names = (line for line in lines if not line.startswith("GNDVERSION"))
    exudates = [number for number, name in enumerate(names[: int(count)], 1) if name.startswith("Exudate")]
    return np.isin(numbers[3:].reshape(numbers[2], numbers[1]), exudates)


def _diaretdb1(clones: Path, data: Path) -> Iterator[Row]:
    """Its marks are loose rings, so they say where lesions may be and not where they are."""
    (root,) = (clones / "Microaneurysm-Detection").glob("Datasets/*DIARATDB1/resources/images")
    for path in sorted((root / "ddb1_fundusimages").glob("*.png")):
        marks = {kind: _grey(root / "ddb1_groundtruth" / name / path.name) for kind, name in _DIARETDB1_KINDS.items()}
        yield {"image": path, "split": "train", **{f"near_{kind}": mark > 0 for kind, mark in marks.items()}}


def _laser_marks(clones: Path, data: Path) -> Iterator[Row]:
    root = clones / "LaserMark-DR-Dataset" / "data" / "laser_mark_84"
    labels = {path.stem.removesuffix("-1"): path for path in (root / "labels_LM").iterdir()}
    for path in sorted((root / "images_LM").iterdir()):
        if (_grey(labels[path.stem.removesuffix(" (2)")]) > 127).any():
            yield {"image": path, "split": "train", "has_dr": 1, "laser": 1}


def _eyepacs(clones: Path, data: Path) -> Iterator[Row]:
    """Enlarged twice, since Retinode refuses photographs as small as these. One patient in three is for testing."""
    grades = {row["image"]: row["level"] for row in read_table(clones / "diabetic-dissert" / "trainLabels.csv")}
    eyeq = {row["image"]: row["quality"] for row in read_table(clones / "EyeQ" / "data" / "Label_EyeQ_train.csv")}
    for path in sorted((clones / "eye-disease-detection-DL" / "dataset" / "diabetic_retinopathy").glob("*.jpeg")):
        patient, side = path.stem.split("_")
        yield {
            "id": path.stem,
            "image": cv2.resize(np.asarray(cv2.imread(path)), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
            "split": "train" if int(patient) % 3 else "test",
            "patient": patient,
            "eye": _EYES[side],
            "dr_grade": grades.get(path.stem),
            "eyeq": {"0": "good", "1": "usable", "2": "reject"}.get(eyeq.get(path.name, "")),
        }


def _refuge(clones: Path, data: Path) -> Iterator[Row]:
    root = clones / "pOSAL" / "data" / "refuge" / "train0" / "disc_small"
    for path in sorted((root / "image").glob("*.png")):
        drawn = _grey(root / "mask" / path.name)  # 0 is cup, 128 rim and 255 outside
        glaucoma = int(path.name.startswith("g"))
        yield {"image": path, "split": "train", "glaucoma": glaucoma, "mask_disc": drawn < 192, "mask_cup": drawn < 64}


@dataclass(frozen=True)
class Published:
    rows: Callable[[Path, Path], Iterator[Row]]
    repositories: tuple[str, ...]
    """On GitHub."""


PUBLISHED = {
    "rahim": Published(_rahim, ("SRahimDR/DR-image-dataset",)),
    "odir_rest": Published(_odir_rest, ("MinsuChae/Ocular-Disease-Recognition",)),
    "hei_med": Published(_hei_med, ("lgiancaUTH/HEI-MED",)),
    "diaretdb1": Published(_diaretdb1, ("pockemon/Microaneurysm-Detection",)),
    "laser_marks": Published(_laser_marks, ("kannyjyk/LaserMark-DR-Dataset",)),
    "eyepacs": Published(_eyepacs, ("aliiakbarkhan/eye-disease-detection-DL", "navjotk/diabetic-dissert", "HzFu/EyeQ")),
    "refuge": Published(_refuge, ("emma-sjwang/pOSAL",)),
}


def write_set(rows: Iterator[Row], folder: Path) -> None:
    """The index is written last, so a folder that has one is whole."""
    (folder / "files").mkdir(parents=True, exist_ok=True)
    index = [_with_files_saved(row, folder) for row in rows]
    with (folder / "index.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(index[0]))
        writer.writeheader()
        writer.writerows(index)


def _with_files_saved(row: Row, folder: Path) -> Row:
    saved: Row = {"id": image.stem if isinstance(image := row["image"], Path) else row["id"]} | row
    for column, cell in row.items():
        if isinstance(cell, Path):
            saved[column] = Path(shutil.copy(cell, folder / "files")).relative_to(folder)
        elif isinstance(cell, np.ndarray):
            name = f"files/{saved['id']}_{column}.png"
            saved[column] = name if cell.any() else None
            if cell.any():
                cv2.imwrite(folder / name, cell * np.uint8(255) if cell.dtype == bool else cell)
    return saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds a clone of each repository")
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(PUBLISHED), choices=list(PUBLISHED))
    arguments = parser.parse_args()
    for name in arguments.sets:
        published = PUBLISHED[name]
        if missing := [each for each in published.repositories if not (arguments.clones / Path(each).name).is_dir()]:
            parser.error(f"{name} needs a clone of https://github.com/{missing[0]} in {arguments.clones}")
        if not (arguments.data / name / "index.csv").exists():
            write_set(published.rows(arguments.clones, arguments.data), arguments.data / name)


if __name__ == "__main__":
    main()
