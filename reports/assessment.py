"""The one assessment of a study that every document is written from.

It is plain data, stored as JSON with each revision and read again when the study serves as a
prior. A field added later therefore needs a default.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

import msgspec

from analysis.change.findings import Shift, Turnover
from analysis.findings import Defect, Disc, FieldCentre, LesionKind, Quadrant
from reports.study import Eye, Problem, Source, Study

Alert = Literal["eye_contradicted", "prior_mismatch", "eyes_swapped", "shared_study_uid", "reused_uid"]
"""Reasons to doubt whose photographs these are, or of which eye."""
NotCompared = Literal[
    "ungradable",
    "identity_doubt",
    "unidentified",
    "undated",
    "no_prior_held",
    "no_prior_given",
    "eye_unknown",
    "different_eye",
    "other_eye",
    "little_overlap",
    "poor_quality",
    "failed",
]
Status = Literal["new", "persistent", "resolved", "not_assessable"]
Outcome = Literal["check_identity", "not_analysed", "ungradable", "new_lesions", "lesions", "incomplete", "none_found"]

_NOT_MEANT_FOR_SCREENING: tuple[Problem, ...] = ("not_a_photograph", "not_colour")


@dataclass(frozen=True)
class Spot:
    """A point in one photograph, with the centre of its top left pixel at (0, 0)."""

    source_uid: str
    x: float
    y: float


@dataclass(frozen=True)
class Finding:
    """One lesion, however many photographs show it."""

    tracking_uid: str
    kind: LesionKind
    score: float
    views: tuple[Spot, ...]
    """Its place in this visit's photographs, the best view first. For a resolved lesion, where it was."""
    quadrant: Quadrant | None = None
    fovea_distance: float | None = None
    """In disc diameters."""
    status: Status | None = None
    """None if it was not compared."""
    in_prior: Spot | None = None
    first_seen: datetime | None = None
    outline: tuple[tuple[float, float], ...] = ()
    """About the best view; kept for new lesions, which the segmentation draws."""


@dataclass(frozen=True)
class Photograph:
    source: Source
    eye: Eye | None
    """The header's, or the pixels' where the header is silent."""
    eye_contradicted: bool
    field_centre: FieldCentre | None
    gradable: bool
    quality: float
    defects: tuple[Defect, ...]
    disc: Disc | None
    fovea: tuple[float, float] | None


@dataclass(frozen=True)
class SetAside:
    """Something received that gave no findings."""

    source: Source | None
    problem: Problem


@dataclass(frozen=True)
class Progression:
    """What comparing one eye with its prior showed, beyond each finding's status."""

    compared_share: float
    resolved: tuple[Finding, ...]
    prior_not_assessable: tuple[Spot, ...]
    unplaced: tuple[Source, ...]
    turnover: Turnover | None = None
    exudate_area: Shift | None = None
    vertical_cdr: Shift | None = None


@dataclass(frozen=True)
class Prior:
    study: Study
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class TrendPoint:
    taken_at: datetime | None
    red_lesions: int


@dataclass(frozen=True)
class EyeAssessment:
    eye: Eye | None
    """None gathers the photographs whose eye neither header nor pixels tell."""
    photographs: tuple[Photograph, ...]
    comparison: Progression | NotCompared
    searched_for: tuple[LesionKind, ...] = ()
    findings: tuple[Finding, ...] = ()
    vertical_cdr: float | None = None
    prior: Prior | None = None
    trend: tuple[TrendPoint, ...] = ()
    """Oldest first, ending with this visit, over visits that were matched to each other."""

    @property
    def gradable(self) -> bool:
        return any(photograph.gradable for photograph in self.photographs)

    @property
    def macula_seen(self) -> bool:
        return any(photograph.gradable and photograph.fovea for photograph in self.photographs)

    @property
    def resolved(self) -> tuple[Finding, ...]:
        return self.comparison.resolved if isinstance(self.comparison, Progression) else ()

    def count(self, kind_or_status: LesionKind | Status) -> int:
        present = sum(kind_or_status in (finding.kind, finding.status) for finding in self.findings)
        if kind_or_status == "not_assessable" and isinstance(self.comparison, Progression):
            return present + len(self.comparison.prior_not_assessable)
        return len(self.resolved) if kind_or_status == "resolved" else present


@dataclass(frozen=True)
class Assessment:
    study: Study
    version: str
    """Of the method and its models."""
    eyes: tuple[EyeAssessment, ...]
    """Right, then left, whether photographed or not; then the undetermined eye, if any."""
    set_aside: tuple[SetAside, ...] = ()
    alerts: tuple[Alert, ...] = ()

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda number: number.item()).decode()  # for NumPy's numbers

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls)

    @property
    def photographs(self) -> tuple[Photograph, ...]:
        return tuple(photograph for eye in self.eyes for photograph in eye.photographs)

    @property
    def sources(self) -> tuple[Source, ...]:
        """Everything of this study that the documents mention, in the order of its numbers in them."""
        examined = (photograph.source for photograph in self.photographs)
        return *examined, *(item.source for item in self.set_aside if item.source)

    @property
    def all_analysed(self) -> bool:
        """Whether nothing that might have shown disease was set aside."""
        return all(item.problem in _NOT_MEANT_FOR_SCREENING for item in self.set_aside)

    @property
    def complete(self) -> bool:
        """Whether both maculae were assessed, and nothing failed."""
        maculae = all(eye.macula_seen for eye in self.eyes if eye.eye)
        return maculae and self.all_analysed and all(eye.comparison != "failed" for eye in self.eyes)

    @property
    def outcome(self) -> Outcome:
        if self.alerts:
            return "check_identity"
        if not self.photographs:
            return "not_analysed"
        if not any(eye.gradable for eye in self.eyes):
            return "ungradable"
        if any(eye.count("new") for eye in self.eyes):
            return "new_lesions"
        if any(eye.findings for eye in self.eyes):
            return "lesions"
        return "none_found" if self.complete else "incomplete"
