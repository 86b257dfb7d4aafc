"""The quality network's opinion of a photograph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from analysis.arrays import Floats, Image
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM, whole_view
from analysis.inference import run_model

QUALITY_SIZE = 320


class Verdicts(NamedTuple):
    """Each from 0 to 1, in the order of the network's outputs."""

    fundus: float
    readable: float
    good: float
    clarity: float
    artefact: float
    framing: float
    blur: float
    dark: float
    glare: float


@dataclass(frozen=True)
class Opinion:
    verdicts: Verdicts
    visibility: Floats
    """A small working square: the probability that each part is seen well."""


def ask_quality_network(pixels: Image, frame: Frame) -> Opinion:
    view = whole_view(pixels, frame.field_mask(QUALITY_SIZE, RIM))
    maps, logits = run_model("quality", np.stack([view, view[..., ::-1]]))
    return Opinion(Verdicts(*expit(logits.mean(axis=0)).tolist()), expit((maps[0, 0] + maps[1, 0, :, ::-1]) / 2))
