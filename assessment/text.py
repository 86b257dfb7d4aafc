"""What the clinical layer needs to address a reader, and to take a reader's words."""

import re

from assessment.study import Eye

EYES: dict[Eye | None, str] = {"R": "Right eye", "L": "Left eye", None: "Undetermined eye"}


def one_line(text: str) -> str:
    """Without the control characters that DICOM and HL7 would take for structure."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())
