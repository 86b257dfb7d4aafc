"""Microaneurysms by Mizutani's double-ring filter, twelve features, rules and a small network."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask
from analysis.classic.morphology import Region
from analysis.classic.ring_vessels import double_ring
from analysis.imaging.normalisation import normalise
from analysis.inference import run_model

MODEL = "double_ring"

_RINGS = 5, 13  # diameters in working pixels, which are about the paper's
_LEAST_RESPONSE = 0.8  # background standard deviations
_MOST_CANDIDATES = 300
_REACH = 14  # working pixels from a candidate's seed to its furthest surround
_AREAS = 3, 250  # working pixels
_MOST_ELONGATION = 3.5


@dataclass(frozen=True)
class Candidate:
    region: Mask
    origin: tuple[int, int]
    features: Floats


def correct(pixels: Image, field: Mask) -> Floats:
    """H×W×3 with brightness and contrast evened out, after the paper's 3×3 median."""
    return cv2.merge([normalise(channel, field).values for channel in cv2.split(cv2.medianBlur(pixels, 3))])


def find_candidates(corrected: Floats, field: Mask, vessels: Mask) -> list[Candidate]:
    """Dark dots off the vessels that pass the rules."""
    response = double_ring(corrected[..., 1], *_RINGS)
    peaks = (response > _LEAST_RESPONSE) & (response == cv2.dilate(response, np.ones((9, 9)))) & field & ~vessels
    seeds = np.argwhere(peaks[_REACH:-_REACH, _REACH:-_REACH]) + _REACH
    candidates, taken = [], np.zeros_like(field)
    for y, x in seeds[np.argsort(-response[tuple(seeds.T)])[:_MOST_CANDIDATES]].tolist():
        window = np.s_[y - _REACH : y + _REACH + 1, x - _REACH : x + _REACH + 1]
        region = _regrow(corrected[window][..., 1])
        if _AREAS[0] <= region.sum() <= _AREAS[1] and not taken[window][region].any():
            features = _features(corrected[window], region)
            if features[2] <= np.log(_MOST_ELONGATION):
                taken[window] |= region
                candidates.append(Candidate(region, (x - _REACH, y - _REACH), features))
    return candidates


def score_dots(candidates: list[Candidate]) -> list[Region]:
    if not candidates:
        return []
    _, chances = run_model(MODEL, np.array([candidate.features for candidate in candidates], np.float32))
    return [
        Region("microaneurysm", float(score), candidate.region, candidate.origin)
        for candidate, score in zip(candidates, chances[:, 1], strict=True)
    ]


def _regrow(green: Floats) -> Mask:
    """The pixels joined to the window's centre that are at least half as deep."""
    level = (green[_REACH - 1 : _REACH + 2, _REACH - 1 : _REACH + 2].mean() + np.median(green)) / 2
    labels = cv2.connectedComponents((green <= level).view(np.uint8), connectivity=4)[1]
    region: Mask = (labels == labels[_REACH, _REACH]) & (labels > 0)
    return region


def _features(window: Floats, region: Mask) -> Floats:
    """Area, circularity and length to width; then each colour's mean, range and contrast."""
    offsets = np.argwhere(region) - np.argwhere(region).mean(axis=0)
    area = len(offsets)
    circularity = np.mean((offsets**2).sum(axis=1) <= area / np.pi)
    narrow, long = np.linalg.eigvalsh(offsets.T @ offsets / area) + 1 / 12
    surround = cv2.dilate(region.view(np.uint8), np.ones((5, 5))).view(bool) & ~region
    inside = window[region]
    colours = [inside.mean(axis=0), np.ptp(inside, axis=0), window[surround].mean(axis=0) - inside.mean(axis=0)]
    return np.concatenate([[np.log(area), circularity, np.log(long / narrow) / 2], np.arcsinh(colours).ravel()])
