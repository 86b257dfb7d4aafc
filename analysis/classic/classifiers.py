"""The papers' three classifiers, as `Risks`."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats
from analysis.classic import texture
from analysis.classic.morphology import Region, Retina
from analysis.findings import LESION_KINDS, Photo
from analysis.imaging.field import WORKING_SIZE
from analysis.inference import run_model
from analysis.risks import Risks

STAGE_MODEL, DISEASE_MODEL, GLAUCOMA_MODEL = MODELS = "stage_classic", "disease_classic", "glaucoma_classic"
DISEASES = "normal", "dr", "amd", "other"
_GLAUCOMA_UNMEASURED = 0.18  # its share among the training photographs


@dataclass(frozen=True)
class Features:
    """What each classifier is given."""

    staging: Floats
    """The five GLCM features, and then the lesions' counts and areas."""
    patterns: Floats
    disc: Floats | None


def measure_features(photo: Photo, retina: Retina, regions: list[Region]) -> Features:
    background = retina.inside & ~retina.vessels
    specks = texture.count_specks(retina.contrast, background)
    scores = [[lesion.score for lesion in photo.candidates if lesion.kind == kind] for kind in LESION_KINDS]
    areas = [[region.score * region.mask.sum() for region in regions if region.kind == kind] for kind in LESION_KINDS]
    load = np.log1p([*(np.square(each).sum() for each in scores), *map(sum, areas), specks, texture.severity(specks)])
    return Features(
        np.concatenate([texture.co_occurrence(retina.contrast, background), load]),
        texture.local_patterns(cv2.extractChannel(photo.pixels, 1), background),
        disc_indices(photo),
    )


def disc_indices(photo: Photo) -> Floats | None:
    """Area and vertical cup-to-disc ratio, the ISNT ratio of vessel area, and the vessels' origin off centre."""
    if photo.disc is None or photo.disc.area_cdr is None:
        return None
    rows, columns = np.divmod(np.flatnonzero(photo.working_masks["disc"]), WORKING_SIZE)
    across, down = (np.column_stack([columns, rows]) - photo.frame.to_working((photo.disc.x, photo.disc.y))).T
    on_vessel, upright = photo.working_masks["vessels"][rows, columns] > 0, abs(down) > abs(across)
    isnt = (np.sum(on_vessel & upright) + 50) / (np.sum(on_vessel & ~upright) + 50)

    # The vessels leave the disc where the bottom-hat transform is greatest.
    left, top, width, height = cv2.boundingRect(photo.working_masks["disc"])
    green = photo.pixels[top : top + height, left : left + width, 1]
    trunks = cv2.blur(cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((25, 25), np.uint8)), (41, 41))
    origin = trunks[rows - top, columns - left].argmax()
    offset = np.hypot(across[origin], down[origin]) / (photo.disc.diameter * photo.frame.scale)
    return np.array([photo.disc.area_cdr, photo.disc.vertical_cdr, np.log(isnt), offset])


def risks_of(measured: Features) -> Risks:
    stages = _chances(STAGE_MODEL, measured.staging)
    any_dr, referable, severe, proliferative = (min(1.0, sum(stages[grade:])) for grade in range(1, 5))
    diseases = dict(zip(DISEASES, _chances(DISEASE_MODEL, measured.patterns), strict=True))
    glaucoma = _GLAUCOMA_UNMEASURED if measured.disc is None else _chances(GLAUCOMA_MODEL, measured.disc)[1]
    return Risks(any_dr, referable, severe, proliferative, diseases["amd"], glaucoma, diseases["other"])


def _chances(model: str, features: Floats) -> list[float]:
    chances: list[float] = run_model(model, features[None].astype(np.float32))[1][0].tolist()
    return chances
