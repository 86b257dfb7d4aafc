"""Where a lesion lies, in a grader's terms."""

from dataclasses import replace
from math import hypot

from analysis.findings import Disc, Lesion, Quadrant

_QUADRANTS: dict[tuple[bool, bool], Quadrant] = {
    (True, True): "superior_nasal",
    (True, False): "superior_temporal",
    (False, True): "inferior_nasal",
    (False, False): "inferior_temporal",
}


def position_lesion(lesion: Lesion, fovea: tuple[float, float], disc: Disc) -> Lesion:
    """Add the quadrant about the fovea and the distance from it."""
    across, down = lesion.x - fovea[0], lesion.y - fovea[1]
    is_nasal = across * (disc.x - fovea[0]) > 0
    return replace(lesion, quadrant=_QUADRANTS[down < 0, is_nasal], fovea_distance=hypot(across, down) / disc.diameter)
