"""The papers' chain for one photograph, with no convolutional network."""

from dataclasses import replace

import numpy as np

from analysis.anatomy.cupping import measure_disc
from analysis.arrays import Image, Mask
from analysis.classic import block_matching, classifiers, double_ring, morphology, superpixels
from analysis.classic.dark_fovea import find_dark_fovea
from analysis.classic.gradability import measure_quality
from analysis.classic.ring_vessels import find_ring_vessels
from analysis.findings import LESION_KINDS, Eye, Lesion, MaskKind, Photo
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.landmarks import find_landmarks
from analysis.imaging.relief import RIM
from analysis.lesions.listing import listed
from analysis.lesions.position import position_lesion
from analysis.lesions.regions import lesion_from_region

MODELS = double_ring.MODEL, block_matching.MODEL, superpixels.DISC_MODEL, superpixels.CUP_MODEL, *classifiers.MODELS
_DOUBTFUL = 0.005  # the score from which a region is a candidate


def examine_classic(frame: Frame, pixels: Image, version: str) -> Photo:
    """`pixels` is the working square."""
    photo, measured = find_features(frame, pixels, version)
    if measured is None:
        return photo
    risks = classifiers.risks_of(measured)
    return listed([replace(photo, risks=risks)], risks)[0]


def find_features(frame: Frame, pixels: Image, version: str) -> tuple[Photo, classifiers.Features | None]:
    """All but the risks, and what those are judged from."""
    field = frame.field_mask(margin=RIM)
    corrected = double_ring.correct(pixels, field)
    vessels = find_ring_vessels(corrected[..., 1], field)
    quality = measure_quality(frame, pixels, field, vessels)
    photo = Photo("classic", version, frame, pixels, quality, find_landmarks(pixels, frame))
    if {"not_fundus", "swapped_colours"} & set(quality.defects):
        return photo, None
    photo = _with_anatomy(photo, field, vessels)

    fovea = None if photo.fovea is None else frame.to_working(photo.fovea)
    retina = morphology.shade_correct(pixels, frame, vessels, photo.working_masks.get("disc"), fovea)
    blots = morphology.find_regions(retina)
    dots = double_ring.score_dots(double_ring.find_candidates(corrected, field, vessels))
    # Two papers look for microaneurysms. The double ring's are the ones reported.
    photo = _with_lesions(photo, dots + [blot for blot in blots if blot.kind != "microaneurysm"])
    return photo, classifiers.measure_features(photo, retina, blots)


def _with_anatomy(photo: Photo, field: Mask, vessels: Mask) -> Photo:
    frame, pixels = photo.frame, photo.pixels
    photo = replace(photo, working_masks={"vessels": vessels.view(np.uint8) * 255})
    if (centre := block_matching.locate_disc(pixels, frame, vessels)) is None:
        return photo
    fovea = find_dark_fovea(pixels, frame, vessels, centre)
    eye: Eye | None = None if fovea is None else "L" if fovea[0] > centre[0] else "R"
    disc_mask, cup_mask = superpixels.outline_by_superpixels(pixels, field, centre)
    if (disc := measure_disc(disc_mask, cup_mask, frame, eye)) is None:
        return photo
    return replace(
        photo,
        eye=eye,
        disc=disc,
        fovea=None if fovea is None else tuple(frame.to_photograph(fovea).tolist()),
        working_masks={**photo.working_masks, "disc": disc_mask, "cup": cup_mask},
    )


def _with_lesions(photo: Photo, regions: list[morphology.Region]) -> Photo:
    masks: dict[MaskKind, Image] = {kind: np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8) for kind in LESION_KINDS}
    candidates: list[Lesion] = []
    for region in sorted(regions, key=lambda region: -region.score):
        (left, top), (height, width) = region.origin, region.mask.shape
        window = np.s_[top : top + height, left : left + width]
        if region.score < _DOUBTFUL or any(mask[window][region.mask].any() for mask in masks.values()):
            continue  # a spot that both detectors found keeps the surer one's name
        masks[region.kind][window][region.mask] = min(255, int(256 * region.score))
        lesion = lesion_from_region(region.kind, region.score, region.mask, region.origin, photo.frame)
        candidates.append(position_lesion(lesion, photo.fovea, photo.disc, photo.eye, photo.frame))
    return replace(
        photo,
        candidates=tuple(candidates),
        working_masks={**photo.working_masks, **masks},
    )
