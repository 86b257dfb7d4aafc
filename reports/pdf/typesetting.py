"""From the report's content to a PDF, by Typst.

The content goes in as JSON, whose strings Typst never reads as markup. Typst shapes every script
and orders right-to-left text, taking what DejaVu Sans lacks from the machine's own fonts.
"""

import json
from base64 import b64encode
from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import typst

from analysis import Image
from reports import fonts

_JPEG = [
    cv2.IMWRITE_JPEG_QUALITY,
    88,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,  # thin coloured marks need it
]
_PROBE = b"#set text(font: json(bytes(sys.inputs.families)), fallback: false)\n#sys.inputs.content"


def typeset(content: dict[str, Any], issued_at: datetime) -> bytes:
    """A character that no font has is written as its code point, and the report says so."""
    text = json.dumps(content, ensure_ascii=False)
    if lacking := {ord(c): f"[U+{ord(c):04X}]" for c in set(text) if not c.isascii() and not _is_printable(c)}:
        text = json.dumps(content | {"fonts_lacking": True}, ensure_ascii=False).translate(lacking)
    layout = files(__package__).joinpath("report.typ").read_bytes()
    return typst.compile(layout, font_paths=_fonts(), sys_inputs=_inputs(text), timestamp=int(issued_at.timestamp()))


def embedded(picture: Image) -> str:
    """A picture as text, so that nothing of a patient's is written to a temporary file."""
    height, width = picture.shape[:2]
    jpeg = b64encode(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()).decode()
    size = f'width="{width}" height="{height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="data:image/jpeg;base64,{jpeg}"/></svg>'


@lru_cache(maxsize=10_000)
def _is_printable(character: str) -> bool:
    try:
        typst.compile(_PROBE, font_paths=_fonts(), sys_inputs=_inputs(character), pdf_standards="a-2b", timestamp=0)
    except typst.TypstError:  # PDF/A forbids a missing glyph
        return False
    return True


def _inputs(content: str) -> dict[str, str]:
    return {"content": content, "families": _families()}


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(include_embedded_fonts=False, font_paths=[fonts.FOLDER])


@cache
def _families() -> str:
    """The order in which fonts are tried. Left to itself, Typst takes Matplotlib's font of placeholder boxes."""
    installed = {font.family for font in _fonts().fonts() if Path(font.path or "").parent != fonts.FOLDER}
    # Each of Noto's fifteen CJK families has every character, and takes 40 MB when it is tried.
    usable = [family for family in installed if "CJK" not in family or family == "Noto Sans CJK SC"]
    return json.dumps(["DejaVu Sans", *sorted(usable, key=lambda family: (not family.startswith("Noto Sans"), family))])
