"""Signs of disease that lesion counts cannot show, by a network that sees the whole retina and the disc."""

from typing import NamedTuple

import cv2
import numpy as np

from analysis.anatomy.disc import standardise
from analysis.arrays import Floats, Image, Mask
from analysis.findings import Disc
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM, estimate_background, relief
from analysis.inference import run_model

RETINA_SIZE = 384
DISC_SIZE = 160
DISC_SPAN = 1.8  # disc diameters


class Signs(NamedTuple):
    """Logits, in the order of the network's outputs. The last is read from the disc, the others from the retina."""

    any_dr: float
    referable_dr: float
    severe_dr: float
    proliferative_dr: float
    amd: float
    glaucoma: float
    other_abnormality: float
    laser_scars: float
    macular_exudate: float
    unreadable: float
    """Taught so that a fault is not taken for disease. The quality network judges it better."""
    glaucomatous_disc: float


def retina_view(pixels: Image, background: Floats, field: Mask) -> Floats:
    """3×H×W: local contrast for drusen and new vessels, plus relative colour for scars and large bleeds."""
    mean = np.array(cv2.mean(pixels, field.view(np.uint8))[:3], np.float32).reshape(3, 1, 1)
    colour = (pixels.transpose(2, 0, 1) - mean) * (3 / (mean + mean.mean() + 8)) * field
    view: Floats = np.clip(1.5 * relief(pixels, background, field)[:3] + colour, -4, 4)
    return view


def cut_disc(pixels: Image, frame: Frame, disc: Disc, span: float, size: int) -> tuple[Image, Mask]:
    """A close-up `span` disc diameters wide, and the field in it."""
    side = round(span * disc.diameter * frame.scale)
    corner = (frame.to_working((disc.x, disc.y)) - (side - 1) / 2).round()
    shift = np.column_stack([np.eye(2), -corner])
    close_up, field = (
        cv2.resize(cv2.warpAffine(square, shift, (side, side)), (size, size), interpolation=cv2.INTER_AREA)
        for square in (pixels, frame.field_mask(margin=RIM).view(np.uint8))
    )
    return close_up, field > 0


def find_signs(pixels: Image, frame: Frame, disc: Disc | None) -> Signs:
    """The disc's sign is zero unless a whole disc is in view."""
    field = frame.field_mask(RETINA_SIZE, RIM)
    small = cv2.resize(pixels, field.shape, interpolation=cv2.INTER_AREA)
    logits = _ask(retina_view(small, estimate_background(small, field), field))
    has_disc = disc is not None and disc.vertical_cdr is not None
    logits[-1] = _ask(standardise(*cut_disc(pixels, frame, disc, DISC_SPAN, DISC_SIZE)))[-1] if disc and has_disc else 0
    return Signs(*logits.tolist())


def _ask(view: Floats) -> Floats:
    (logits,) = run_model("signs", np.stack([view, view[..., ::-1]]))
    mean: Floats = logits.mean(axis=0)
    return mean
