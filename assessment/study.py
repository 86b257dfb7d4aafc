"""Whose photographs these are, as the headers say. Dates and times keep DICOM's form, and are valid or empty."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

Eye = Literal["L", "R"]
"""As in `analysis`, which the receiver need not load."""
SIDES: tuple[Eye, Eye] = "R", "L"
"""In the order that reports give them."""
Problem = Literal[
    "not_a_photograph",
    "not_colour",
    "several_frames",
    "too_large",
    "unreadable",
    "uid_clash",
    "failed",
    "too_many",
    "withdrawn",
]
"""Why an object gave no findings."""


@dataclass(frozen=True)
class Patient:
    id: str = ""
    issuer: str = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""

    @property
    def is_identified(self) -> bool:
        """Whether the ID can link two visits. Undecodable bytes make different IDs look alike."""
        return bool(self.id.strip()) and "\N{REPLACEMENT CHARACTER}" not in self.id

    def conflicts_with(self, other: Patient) -> bool:
        """Whether two headers cannot be one person's. What either leaves out is no conflict, except the ID."""
        stated = [(self.issuer, other.issuer), (self.birth_date, other.birth_date)]
        if not self.is_identified:
            stated.append((self.name, other.name))
        return self.id != other.id or any(ours and theirs and ours != theirs for ours, theirs in stated)


@dataclass(frozen=True)
class Study:
    uid: str
    patient: Patient
    taken_at: datetime | None = None
    """By the camera's clock; None if the header has no date at all."""
    date: str = ""
    time: str = ""
    accession_number: str = ""
    id: str = ""
    referring_physician: str = ""
    description: str = ""

    def completed_by(self, other: Study) -> Study:
        """With what this header left empty taken from another of the same study and patient."""
        return replace(_filled(self, other), patient=_filled(self.patient, other.patient))


@dataclass(frozen=True)
class Source:
    """A received object, as a result refers to it."""

    uid: str
    sop_class_uid: str
    series_uid: str
    study_uid: str
    eye: Eye | None = None
    field_centre: Literal["macula", "disc"] | None = None
    series_number: int | None = None
    instance_number: int | None = None
    lossy: bool = False


@dataclass(frozen=True)
class Spot:
    """A point in one photograph, with the centre of its top left pixel at (0, 0)."""

    source_uid: str
    x: float
    y: float


def _filled[Header: (Patient, Study)](ours: Header, theirs: Header) -> Header:
    return replace(ours, **{name: value for name, value in vars(theirs).items() if not getattr(ours, name)})
