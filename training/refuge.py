"""REFUGE's disc crops, which are not among the usual sets.

Give DATA a folder `refuge` with image/ and mask/: mask values are 0 cup, 128 rim and 255 outside,
and the names of glaucomatous discs start with "g".
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from analysis.evaluation.dataset import Sample
from training.photographs import Square, square_of

_SIZE = 224


def read_refuge(folder: Path) -> Iterator[tuple[Square, bool]]:
    """Each crop, labelled with disc and cup, and whether it is glaucomatous."""
    for path in sorted((folder / "image").glob("*.png")):
        image, mask = (Sample(folder, {"image": f"{kind}/{path.name}"}).image() for kind in ("image", "mask"))
        drawn = np.dstack([mask[..., 0] < 192, mask[..., 0] < 64]).astype(np.uint8) * 255
        small, labels = (cv2.resize(each, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA) for each in (image, drawn))
        yield square_of(small, np.ones((_SIZE, _SIZE), bool), labels), path.name.startswith("g")
