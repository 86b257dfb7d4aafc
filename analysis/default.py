"""The default method: small trained networks for quality, anatomy and lesions."""

from analysis.anatomy.disc import outline_disc
from analysis.anatomy.layout import find_layout
from analysis.anatomy.vessels import find_vessels
from analysis.arrays import Image
from analysis.findings import MaskKind, Photo
from analysis.imaging.field import Frame
from analysis.lesions.network import extract_lesions, is_reported, lesion_probabilities
from analysis.lesions.position import position_lesion
from analysis.quality.gradability import judge_quality
from analysis.quality.verdicts import ask_quality_network
from analysis.registration.landmarks import find_landmarks

MODELS = "quality", "layout", "vessels", "disc", "lesions"


def examine_default(frame: Frame, pixels: Image, version: str) -> Photo:
    layout = find_layout(pixels, frame)
    quality = judge_quality(ask_quality_network(pixels, frame), frame, layout.field_centre)
    landmarks = find_landmarks(pixels, frame)
    if "not_fundus" in quality.defects:
        return Photo("default", version, frame, pixels, quality, landmarks)

    masks: dict[MaskKind, Image] = {"vessels": find_vessels(pixels, frame)}
    outlined = None if layout.disc is None else outline_disc(pixels, frame, layout.disc)
    if outlined:
        masks |= {"disc": outlined.disc_mask, "cup": outlined.cup_mask}
    fovea = None if layout.fovea is None else tuple(frame.to_photograph(layout.fovea).tolist())

    found = extract_lesions(lesion_probabilities(pixels, frame), frame, masks.get("disc"))
    candidates = found.candidates
    if outlined and fovea:
        candidates = tuple(position_lesion(lesion, fovea, outlined.disc) for lesion in candidates)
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
        disc=outlined.disc if outlined else None,
        fovea=fovea,
        lesions=tuple(lesion for lesion in candidates if is_reported(lesion)),
        candidates=candidates,
        working_masks={**masks, **found.masks},
    )
