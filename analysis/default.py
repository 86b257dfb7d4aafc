"""The default method: small trained networks for quality, anatomy, lesions and grades."""

from dataclasses import dataclass

from analysis.anatomy.cupping import measure_disc
from analysis.anatomy.disc import outline_disc
from analysis.anatomy.layout import Layout, find_layout
from analysis.anatomy.vessels import find_vessels
from analysis.arrays import Image
from analysis.findings import Disc, MaskKind, Photo
from analysis.grading.graders import gather_evidence, weigh_evidence
from analysis.grading.signs import find_signs
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM, field_relief
from analysis.lesions.network import find_lesions, is_reported
from analysis.lesions.position import position_lesion
from analysis.quality.gradability import judge_quality
from analysis.quality.verdicts import ask_quality_network
from analysis.registration.landmarks import find_landmarks

MODELS = "quality", "layout", "vessels", "disc", "lesions", "signs", "graders"


@dataclass(frozen=True)
class Anatomy:
    layout: Layout
    disc: Disc | None
    masks: dict[MaskKind, Image]


def find_anatomy(frame: Frame, pixels: Image) -> Anatomy:
    layout = find_layout(pixels, frame)
    if layout.disc is not None:
        disc_mask, cup_mask = outline_disc(pixels, frame, layout.disc)
        if disc := measure_disc(disc_mask, cup_mask, frame, layout.eye):
            return Anatomy(layout, disc, {"disc": disc_mask, "cup": cup_mask})
    return Anatomy(layout, None, {})


def examine_default(frame: Frame, pixels: Image, version: str) -> Photo:
    anatomy = find_anatomy(frame, pixels)
    layout, disc = anatomy.layout, anatomy.disc
    quality = judge_quality(ask_quality_network(pixels, frame), frame, layout.field_centre)
    landmarks = find_landmarks(pixels, frame)
    if "not_fundus" in quality.defects:
        return Photo("default", version, frame, pixels, quality, landmarks)

    field = frame.field_mask(margin=RIM)
    relief = field_relief(pixels, field)
    found = find_lesions(relief, field, frame, anatomy.masks.get("disc"))
    fovea = None if layout.fovea is None else tuple(frame.to_photograph(layout.fovea).tolist())
    candidates = tuple(position_lesion(lesion, fovea, disc, layout.eye, frame) for lesion in found.candidates)
    return Photo(
        "default",
        version,
        frame,
        pixels,
        quality,
        landmarks,
        eye=layout.eye,
        eye_is_clear=layout.eye_is_clear and quality.gradable,
        field_centre=layout.field_centre,
        disc=disc,
        fovea=fovea,
        lesions=tuple(lesion for lesion in candidates if is_reported(lesion)),
        candidates=candidates,
        working_masks={"vessels": find_vessels(relief, field), **anatomy.masks, **found.masks},
        risks=weigh_evidence(gather_evidence(candidates, disc, find_signs(pixels, frame, disc), frame)),
    )
