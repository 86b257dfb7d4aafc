"""One eye's result as one picture, for viewers that show neither SR nor SEG."""

import textwrap
from functools import cache

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from analysis import Image
from assessment import Assessment, EyeAssessment, PhotographSummary, PhotoOf
from reports import fonts, narrative, product, wording
from reports.pictures.marks import MARKS, symbol
from reports.pictures.overlay import draw_overlay, key_photographs, legend, not_shown
from reports.revision import Revision

_ALONE, _TILED = 1024, 768  # pixels a side
_PANEL, _MARGIN, _SYMBOL = 500, 24, 34
_CHARACTER_WIDTH = 0.56  # of the font's size, on average
_WHITE, _GREY, _AMBER = (240, 240, 240), (175, 175, 175), (255, 195, 70)


def draw_sheet(assessment: Assessment, eye: EyeAssessment, photo_of: PhotoOf, revision: Revision) -> Image:
    """The eye's key photographs with their overlays, beside its result and a legend. It names no one."""
    photographs = key_photographs(eye)
    side, columns = (_ALONE, 1) if len(photographs) == 1 else (_TILED, 2)
    rows = -(-len(photographs) // columns)
    panel = _panel(assessment, eye, revision, photographs)
    sheet = PIL.Image.new("RGB", (columns * side + _PANEL, max(rows * side, panel.height)))
    sheet.paste(panel, (columns * side, 0))
    for index, photograph in enumerate(photographs):
        left, top = side * (index % columns), side * (index // columns)
        sheet.paste(PIL.Image.fromarray(draw_overlay(eye, photograph, photo_of(photograph.source), side)), (left, top))
        caption = narrative.caption(assessment, photograph).replace(", ", "\n")
        ImageDraw.Draw(sheet).text((left + 12, top + 10), caption, _WHITE, _font(18), stroke_width=2, stroke_fill=0)
    return np.asarray(sheet)


def _panel(
    assessment: Assessment, eye: EyeAssessment, revision: Revision, photographs: list[PhotographSummary]
) -> PIL.Image.Image:
    panel = _Panel()
    panel.write(wording.EYES[eye.eye], 36, bold=True)
    panel.write(narrative.summarise(assessment, eye), 22)
    panel.write("Patient's outcome", 17, _GREY, gap=0)
    panel.write(wording.headline(assessment), 26, _WHITE if assessment.outcome == "routine" else _AMBER, True, gap=4)
    panel.write(" ".join(narrative.recommendation(assessment)), 19)
    for name in legend(eye):
        panel.picture.paste(PIL.Image.fromarray(symbol(name, _SYMBOL)), (_MARGIN, panel.top - 6))
        panel.write(MARKS[name].label, 19, indent=_SYMBOL + 10, gap=10)
    panel.top += 12
    if left_out := not_shown(eye, photographs):
        panel.write(f"Not shown: {wording.counted(len(left_out), 'lesion')} in other photographs.", 19, _AMBER)
    status = revision.status(assessment)
    signed = "signed" if assessment.signature else "unverified machine result"
    panel.write(f"{product.NAME} revision {revision.number}, {status}, {signed}. {wording.DISCLAIMER}", 17, _GREY)
    return panel.picture.crop((0, 0, _PANEL, panel.top + panel.top % 2))


class _Panel:
    """Text that runs down from the top."""

    def __init__(self) -> None:
        self.picture = PIL.Image.new("RGB", (_PANEL, 2 * _TILED))
        self.top = _MARGIN

    def write(
        self,
        text: str,
        size: int,
        colour: tuple[int, int, int] = _WHITE,
        bold: bool = False,
        gap: int = 20,
        indent: int = 0,
    ) -> None:
        width = _CHARACTER_WIDTH * size * (1.3 if bold else 1)
        for line in textwrap.wrap(text, int((_PANEL - 2 * _MARGIN - indent) / width), break_on_hyphens=False):
            ImageDraw.Draw(self.picture).text((_MARGIN + indent, self.top), line, colour, _font(size, bold))
            self.top += round(1.3 * size)
        self.top += gap


@cache
def _font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(fonts.BOLD if bold else fonts.REGULAR, size, layout_engine=ImageFont.Layout.BASIC)
