"""Adal's blobness measure: dark blobs that one visit shows and the other does not."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.arrays import Image, Points
from analysis.change.detections import Detection
from analysis.findings import Lesion, Photo
from analysis.imaging.normalisation import BLOB_SIGMAS, normalise
from analysis.imaging.relief import RIM
from analysis.lesions.regions import lesion_from_region
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import values_at

"""The paper's scales, from its 7 µm pixels to working ones."""

_LEAST_DIFFERENCE = 1.2  # background standard deviations
_LEAST_AREA = 3  # working pixels
_MOST_PEAKS = 600  # in a photograph
_STEPS = 16  # stored levels per standard deviation
_REACH = 10  # working pixels from a blob's peak to its furthest edge


def blob_map(photo: Photo) -> Image:
    """The scale-normalised Laplacian of Gaussian at its greatest over the scales: positive on dark blobs."""
    values = normalise(cv2.extractChannel(photo.pixels, 1), photo.frame.field_mask(margin=RIM)).values
    curvature, strongest = cv2.Laplacian(values, -1), np.zeros(values.shape, np.uint8)
    for sigma in BLOB_SIGMAS:
        response = cv2.GaussianBlur(curvature, (0, 0), sigma, dst=values)
        cv2.max(strongest, cv2.multiply(response, _STEPS * sigma**2, dtype=cv2.CV_8U), dst=strongest)
    return strongest


def changed_blobs(
    mosaic: Mosaic, maps: dict[Photo, Image], photo: Photo, others: Sequence[Photo], most: int
) -> list[Detection]:
    """The `most` blobs of `photo` that the best view among `others` lacks most."""
    peaks = blob_peaks(photo, maps[photo])
    differences = np.zeros(len(peaks))
    for index, views in enumerate(mosaic.views(photo, peaks, others, clear=True, most=1)):
        for view in views:
            # A pixel of slack, for what registration leaves.
            there = cv2.getRectSubPix(maps[view.photo], (3, 3), view.point.round().tolist()).max()
            x, y = peaks[index].astype(int)
            differences[index] = (int(maps[photo][y, x]) - int(there)) / _STEPS
    chosen = [index for index in np.argsort(-differences, kind="stable") if differences[index] >= _LEAST_DIFFERENCE]
    blobs = (_outline(photo, maps[photo], peaks[index]) for index in chosen[:most])
    return [Detection(photo, blob, False) for blob in blobs if blob]


def blob_peaks(photo: Photo, strength: Image) -> Points:
    """The strongest blobs off the vessels."""
    is_peak = (strength >= _LEAST_DIFFERENCE * _STEPS) & (strength == cv2.dilate(strength, np.ones((7, 7), np.uint8)))
    rows, columns = np.divmod(np.flatnonzero(is_peak), len(strength))
    peaks = np.column_stack([columns, rows]).astype(float)
    usable = values_at(photo.quality.visible, peaks) & (values_at(photo.working_masks["vessels"], peaks) < 128)
    peaks = peaks[usable & (np.minimum(peaks, len(strength) - 1 - peaks).min(axis=1) >= _REACH)]
    strongest: Points = peaks[np.argsort(255 - values_at(strength, peaks), kind="stable")[:_MOST_PEAKS]]
    return strongest


def _outline(photo: Photo, strength: Image, peak: Points) -> Lesion | None:
    left, top = (int(axis) - _REACH for axis in peak)
    window = strength[top : top + 2 * _REACH + 1, left : left + 2 * _REACH + 1]
    labels = cv2.connectedComponents((window >= 0.6 * window[_REACH, _REACH]).view(np.uint8))[1]
    region = labels == labels[_REACH, _REACH]
    if region.sum() < _LEAST_AREA:
        return None
    return lesion_from_region("microaneurysm", 0, region, (left, top), photo.frame)
