"""The default method: small trained networks for quality, anatomy, lesions and grades."""

from dataclasses import replace

from analysis.anatomy.survey import find_anatomy
from analysis.anatomy.vessels import find_vessels
from analysis.arrays import Image
from analysis.findings import Photo
from analysis.grading.graders import picture_evidence, weighed
from analysis.grading.signs import find_signs
from analysis.imaging.field import Frame
from analysis.imaging.landmarks import find_landmarks
from analysis.imaging.relief import RIM, field_relief
from analysis.lesions.network import find_lesions
from analysis.quality.gradability import judge_quality
from analysis.quality.smears import without_smears
from analysis.quality.verdicts import ask_quality_network

MODELS = "quality", "layout", "vessels", "disc", "lesions", "signs", "graders"


def examine_default(frame: Frame, pixels: Image, version: str) -> Photo:
    anatomy = find_anatomy(pixels, frame)
    layout, disc = anatomy.layout, anatomy.disc
    opinion = ask_quality_network(pixels, frame)
    quality = without_smears(judge_quality(opinion, frame, layout.field_centre), pixels, frame)
    photo = Photo("default", version, frame, pixels, quality, find_landmarks(pixels, frame))
    if "not_fundus" in quality.defects:
        return photo

    field = frame.field_mask(margin=RIM)
    relief = field_relief(pixels, field)
    found = find_lesions(relief, field, frame, anatomy)
    return weighed(
        replace(
            photo,
            eye=layout.eye,
            eye_is_clear=layout.eye_is_clear and quality.gradable,
            field_centre=layout.field_centre,
            disc=disc,
            fovea=anatomy.fovea,
            candidates=found.candidates,
            working_masks={"vessels": find_vessels(relief, field), **anatomy.masks, **found.masks},
            evidence=picture_evidence(pixels, frame, disc, find_signs(pixels, frame, disc)),
        )
    )
