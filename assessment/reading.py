"""What a person adds to the machine's assessment: corrections, a signature or a withdrawal."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import msgspec

from analysis import Grade, LesionKind
from assessment.grading import OedemaRisk
from assessment.study import Eye, Spot
from assessment.triage import Triage


class BadReading(ValueError):
    """A reading that does not fit its assessment. The message is for the reader."""


@dataclass(frozen=True)
class AddedLesion:
    kind: LesionKind
    spot: Spot
    is_new: bool = False
    """Whether the prior lacks it. This counts only for a red lesion in an eye that was compared."""


@dataclass(frozen=True)
class EyeReading:
    """Where a field is None, the machine's word stands."""

    eye: Eye | None
    dr_grade: Grade | None = None
    ungradable: bool = False
    oedema_risk: OedemaRisk | None = None
    glaucoma_suspect: bool | None = None
    amd_suspect: bool | None = None
    other_abnormality: bool | None = None


@dataclass(frozen=True)
class Reading:
    """Lesions are named by their tracking UIDs. Whatever a reader does not reject is confirmed."""

    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    not_new: tuple[str, ...] = ()
    """Real lesions that the machine called new, but that the prior shows too."""
    added: tuple[AddedLesion, ...] = ()
    eyes: tuple[EyeReading, ...] = ()
    impression: str | None = None
    identity_checked: bool = False
    """The reader vouches for the patient and the eyes, despite the alerts."""
    outcome: Triage | None = None
    """More pressing than the table's. A less pressing one needs other grades."""

    def of_eye(self, eye: Eye | None) -> EyeReading:
        return next((reading for reading in self.eyes if reading.eye == eye), EyeReading(eye))

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise BadReading(f"The reading is malformed: {error}") from error


@dataclass(frozen=True)
class Signature:
    name: str
    at: datetime
    organization: str = ""
    note: str = ""
    """Why an addendum was needed."""


@dataclass(frozen=True)
class Withdrawal:
    name: str
    at: datetime
    reason: str
