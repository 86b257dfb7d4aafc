"""The landmarks of one photograph, by the layout and disc networks."""

from dataclasses import dataclass

from analysis.anatomy.cupping import measure_disc
from analysis.anatomy.disc import outline_disc
from analysis.anatomy.layout import Layout, find_layout
from analysis.arrays import Image
from analysis.findings import Disc, MaskKind
from analysis.imaging.field import Frame


@dataclass(frozen=True)
class Anatomy:
    layout: Layout
    fovea: tuple[float, float] | None
    disc: Disc | None
    masks: dict[MaskKind, Image]


def find_anatomy(pixels: Image, frame: Frame) -> Anatomy:
    layout = find_layout(pixels, frame)
    fovea = None if layout.fovea is None else tuple(frame.to_photograph(layout.fovea).tolist())
    if layout.disc is not None:
        disc_mask, cup_mask = outline_disc(pixels, frame, layout.disc)
        if disc := measure_disc(disc_mask, cup_mask, frame, layout.eye):
            return Anatomy(layout, fovea, disc, {"disc": disc_mask, "cup": cup_mask})
    return Anatomy(layout, fovea, None, {})
