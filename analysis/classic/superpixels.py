"""The optic disc and its cup, by classifying SLIC superpixels with support vector machines.

As in the glaucoma paper that docs/classic.md describes (Biomedical Research).
"""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.segmentation import slic

from analysis.arrays import Floats, Image, Mask, Points
from analysis.imaging.field import WORKING_SIZE
from analysis.inference import run_model

DISC_MODEL, CUP_MODEL = "disc_superpixels", "cup_superpixels"
CLOSE_UP = 140
SPAN = 420
"""Working pixels: about two disc diameters."""

_SUPERPIXELS = 300
_BINS = 4
_SCALES = (1, 6), (2, 16), (5, 32)  # Gaussian sigmas of centre and surround
_SMOOTHING = 4  # Gaussian sigma


@dataclass(frozen=True)
class Superpixels:
    labels: Floats
    """A close-up's pixels, numbered from 0."""
    appearance: Floats

    @classmethod
    def of(cls, close_up: Image) -> Superpixels:
        colours = without_vessels(close_up).astype(np.float32)
        colours = (colours - colours.mean(axis=(0, 1))) / (colours.std(axis=(0, 1)) + 2)
        labels = slic(colours, _SUPERPIXELS, compactness=0.15, max_num_iter=4, convert2lab=False, start_label=0)
        channels = [*cv2.split(close_up), *cv2.split(cv2.cvtColor(close_up, cv2.COLOR_RGB2HSV))[:2]]
        histograms = [cv2.equalizeHist(each) // (256 // _BINS) == level for each in channels for level in range(_BINS)]
        blurred = ([cv2.GaussianBlur(colours, (0, 0), sigma) for sigma in scale] for scale in _SCALES)
        contrasts = np.dstack([colours, *(centre - surround for centre, surround in blurred)])
        means = pooled(labels, contrasts)
        spreads = np.sqrt(np.maximum(pooled(labels, contrasts[..., :6] ** 2) - means[:, :6] ** 2, 0))
        return cls(labels, np.column_stack([pooled(labels, np.dstack(histograms)), means, spreads]))

    def describe(self, around: Mask) -> Floats:
        """Each superpixel's appearance, and where it lies against a guess of the disc."""
        offsets = np.moveaxis(np.indices(around.shape), 0, 2) - np.argwhere(around).mean(axis=0)
        place = pooled(self.labels, offsets / np.sqrt(around.sum() / np.pi))
        distance = np.hypot(*place.T)
        # Thrice, or the many measures of appearance would drown it in the machine's kernel.
        return np.column_stack([self.appearance, abs(place), distance, distance, distance]).astype(np.float32)

    def outline(self, chances: Floats) -> Mask:
        """The ellipse through the edge of the superpixels that are more likely than not."""
        return largest_ellipse(cv2.GaussianBlur(chances[self.labels], (0, 0), _SMOOTHING) > 0.5)


def pooled(labels: Floats, layers: Floats) -> Floats:
    """Each superpixel's mean of H×W×N layers."""
    sums = [np.bincount(labels.ravel(), layer.ravel()) for layer in np.moveaxis(layers, 2, 0)]
    means: Floats = np.transpose(sums / np.bincount(labels.ravel()))
    return means


def without_vessels(close_up: Image) -> Image:
    return cv2.morphologyEx(close_up, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))


def largest_ellipse(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    filled = np.zeros(mask.shape, np.uint8)
    if outlines and len(largest := max(outlines, key=cv2.contourArea)) >= 12:
        cv2.ellipse(filled, cv2.fitEllipseDirect(largest), [1], cv2.FILLED)
    return filled.view(bool)


def usual_disc() -> Mask:
    """The first guess: a disc of common size in the middle of the close-up."""
    middle = CLOSE_UP // 2
    return cv2.circle(np.zeros((CLOSE_UP, CLOSE_UP), np.uint8), (middle, middle), middle // 2, [1], -1).view(bool)


def cut_close_up(square: Image, centre: Points) -> Image:
    window = cv2.getRectSubPix(square, (SPAN, SPAN), centre.tolist())
    return cv2.resize(window, (CLOSE_UP, CLOSE_UP), interpolation=cv2.INTER_AREA)


def segment_close_up(close_up: Image) -> tuple[Mask, Mask]:
    """Disc and cup; either may be empty."""
    superpixels = Superpixels.of(close_up)

    def find(model: str, around: Mask) -> Mask:
        return superpixels.outline(run_model(model, superpixels.describe(around))[1][:, 1]) if around.any() else around

    disc = find(DISC_MODEL, usual_disc())
    return disc, find(CUP_MODEL, disc) & disc


def outline_by_superpixels(pixels: Image, field: Mask, centre: Points) -> tuple[Image, Image]:
    """Working squares of the disc near a working point, and of its cup."""
    zoom = SPAN / CLOSE_UP
    matrix = np.column_stack([zoom * np.eye(2), centre - zoom * (CLOSE_UP - 1) / 2])
    disc, cup = (
        ((cv2.warpAffine(mask.view(np.uint8) * 255, matrix, (WORKING_SIZE, WORKING_SIZE)) > 127) & field).view(np.uint8)
        for mask in segment_close_up(cut_close_up(pixels, centre))
    )
    return disc * 255, cup * 255
