"""The lie of the retina: where the disc and fovea are, which eye it is and what the camera aimed at."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from analysis.arrays import Floats, Image
from analysis.findings import Eye, FieldCentre
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.relief import RIM, whole_view
from analysis.inference import run_model

LAYOUT_SIZE = 192
_PEAK_REACH = 3  # map cells, about half a disc diameter
_IN_VIEW = 0.35  # probability gathered about one peak
_CLEAR_EYE = 0.97  # probability
_HINTED_EYE = 0.9  # probability needed with no disc in view
_FOVEA_MARGIN = 0.04  # field diameters; the shadow at the rim passes for a fovea
_CENTRED = 0.25 * WORKING_SIZE


@dataclass(frozen=True)
class Layout:
    """Points are in working pixels, and None when not in view."""

    disc: Floats | None
    fovea: Floats | None
    left_probability: float

    @property
    def eye(self) -> Eye | None:
        if self.disc is None and self._eye_probability < _HINTED_EYE:
            return None
        return "L" if self.left_probability > 0.5 else "R"

    @property
    def eye_is_clear(self) -> bool:
        """Only with two witnesses: the whole picture, and the side of the disc that the fovea lies on."""
        if self.disc is None or self.fovea is None or self._eye_probability < _CLEAR_EYE:
            return False
        across, down = self.fovea - self.disc
        return bool(abs(across) > abs(down) and (across > 0) == (self.eye == "L"))

    @property
    def field_centre(self) -> FieldCentre:
        points: dict[FieldCentre, Floats | None] = {"macula": self.fovea, "disc": self.disc}
        offsets = {name: np.hypot(*(point - WORKING_SIZE / 2)) for name, point in points.items() if point is not None}
        return min((name for name in offsets if offsets[name] < _CENTRED), key=offsets.__getitem__, default="other")

    @property
    def _eye_probability(self) -> float:
        return max(self.left_probability, 1 - self.left_probability)


def find_layout(pixels: Image, frame: Frame) -> Layout:
    view = whole_view(pixels, frame.field_mask(LAYOUT_SIZE, RIM))
    # The mirror image is a second opinion, and makes left and right exactly alike.
    maps, left = run_model("layout", np.stack([view, view[..., ::-1]]))
    peaks = [find_peak(logits) for logits in (maps[0] + maps[1, ..., ::-1]) / 2]
    disc, fovea = ((place * WORKING_SIZE - 0.5) if belief >= _IN_VIEW else None for place, belief in peaks)
    if fovea is not None and not frame.field_mask(margin=_FOVEA_MARGIN)[round(fovea[1]), round(fovea[0])]:
        fovea = None
    return Layout(disc, fovea, float(expit((left[0, 0] - left[1, 0]) / 2)))


def find_peak(logits: Floats) -> tuple[Floats, float]:
    """A map's likeliest place, as shares of its side, and the belief in it.

    The cells compete with each other and with a logit of zero that stands for "not in view".
    """
    belief = softmax(np.concatenate([logits.ravel(), [0]], dtype=float))[:-1].reshape(logits.shape)
    cells = np.indices(logits.shape)
    peak = np.reshape(np.unravel_index(logits.argmax(), logits.shape), (2, 1, 1))
    near = belief * (np.abs(cells - peak).max(axis=0) <= _PEAK_REACH)
    return ((cells * near).sum(axis=(1, 2))[::-1] / near.sum() + 0.5) / len(logits), float(near.sum())
