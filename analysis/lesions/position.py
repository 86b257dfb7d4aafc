"""Where a lesion lies, in a grader's terms."""

from dataclasses import replace
from math import hypot

from analysis.findings import Disc, Eye, Lesion, Quadrant
from analysis.imaging.field import Frame

_QUADRANTS: dict[tuple[bool, bool], Quadrant] = {
    (True, True): "superior_nasal",
    (True, False): "superior_temporal",
    (False, True): "inferior_nasal",
    (False, False): "inferior_temporal",
}
_USUAL_DISC = 0.14  # field diameters, at 45 degrees


def position_lesion(
    lesion: Lesion, fovea: tuple[float, float] | None, disc: Disc | None, eye: Eye | None, frame: Frame
) -> Lesion:
    """Add the quadrant about the fovea and the distance from it.

    A disc out of view must not hide an exudate at the fovea, so a usual disc then gives the scale.
    """
    if fovea is None:
        return lesion
    across, down = lesion.x - fovea[0], lesion.y - fovea[1]
    nasal = disc.x - fovea[0] if disc else {"R": 1, "L": -1, None: 0}[eye]
    return replace(
        lesion,
        quadrant=_QUADRANTS[down < 0, across * nasal > 0] if nasal else None,
        fovea_distance=hypot(across, down) / (disc.diameter if disc else _USUAL_DISC * frame.diameter),
    )
