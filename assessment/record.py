"""The one assessment of a study that every document is written from.

It is plain data, stored as JSON with each revision and read again when the study serves as a
prior. A field added later therefore needs a default.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from statistics import median
from typing import Literal, Self

import msgspec

from analysis import (
    RED_LESIONS,
    Defect,
    Dirt,
    Disc,
    FieldCentre,
    Frame,
    Grade,
    LesionKind,
    Quadrant,
    Rim,
    Shift,
    Turnover,
)
from assessment.grading import EyeGrade
from assessment.reading import Reading, Signature, Withdrawal
from assessment.study import Eye, Problem, Source, Spot as Spot, Study
from assessment.thresholds import DEFAULT_THRESHOLDS, Thresholds
from assessment.triage import TABLE, Reason, Triage

Alert = Literal["eye_contradicted", "prior_mismatch", "eyes_swapped", "mixed_eyes", "shared_study_uid", "reused_uid"]
"""Reasons to doubt whose photographs these are, or of which eye."""
NotCompared = Literal[
    "ungradable",
    "identity_doubt",
    "unidentified",
    "undated",
    "no_prior_held",
    "no_prior_found",
    "no_prior_given",
    "issuer_unknown",
    "query_failed",
    "retrieve_failed",
    "prior_pending",
    "eye_unknown",
    "different_eye",
    "other_eye",
    "little_overlap",
    "poor_quality",
    "failed",
]
Status = Literal["new", "persistent", "resolved", "not_assessable"]
Verdict = Literal["accepted", "added", "rejected"]

_NOT_MEANT_FOR_SCREENING: tuple[Problem, ...] = ("not_a_photograph", "not_colour")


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
    """About the best view; kept for what only the comparison saw, or called new, which the segmentation draws."""
    verdict: Verdict | None = None
    """A reader's."""


@dataclass(frozen=True)
class PhotographSummary:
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
    macula_seen: bool
    frame: Frame
    """Without its outline."""
    severe_risk: float = 0
    """Of grade 3 or more, even if it is ungradable."""
    dirt: tuple[Dirt, ...] = ()
    """The camera's own marks, which were discounted."""


@dataclass(frozen=True)
class SetAside:
    """Something received that gave no findings."""

    source: Source | None
    problem: Problem

    @property
    def may_hide_disease(self) -> bool:
        return self.problem not in _NOT_MEANT_FOR_SCREENING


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
    dr_grade: Grade | None = None
    new: int | None = None
    """None if that visit was not compared."""


@dataclass(frozen=True)
class Cupping:
    """An eye's cup-to-disc ratios and rim: each the median of its photographs'."""

    vertical: float
    horizontal: float | None
    area: float | None
    rim: Rim | None

    @property
    def follows_isnt(self) -> bool | None:
        """Most healthy discs break the rule too, so nothing is decided by it."""
        return self.rim.inferior >= self.rim.superior >= self.rim.nasal >= self.rim.temporal if self.rim else None


@dataclass(frozen=True)
class EyeAssessment:
    eye: Eye | None
    """None gathers the photographs whose eye neither header nor pixels tell."""
    photographs: tuple[PhotographSummary, ...]
    comparison: Progression | NotCompared
    searched_for: tuple[LesionKind, ...] = ()
    findings: tuple[Finding, ...] = ()
    rejected: tuple[Finding, ...] = ()
    """What a reader rejected, at this visit or at the prior. These are in no count."""
    grade: EyeGrade | None = None
    """What stands: the machine's, with the reader's corrections."""
    machine_grade: EyeGrade | None = None
    prior: Prior | None = None
    earlier_trend: tuple[TrendPoint, ...] = ()
    taken_at: datetime | None = None
    is_mixed: bool = False
    """Whether its photographs' vessels show that they are not all of one eye."""

    @property
    def gradable(self) -> bool:
        return self.grade is not None or any(photograph.gradable for photograph in self.photographs)

    @property
    def macula_seen(self) -> bool:
        return any(photograph.gradable and photograph.macula_seen for photograph in self.photographs)

    @property
    def progression(self) -> Progression | None:
        return self.comparison if isinstance(self.comparison, Progression) else None

    @property
    def resolved(self) -> tuple[Finding, ...]:
        return self.progression.resolved if self.progression else ()

    @property
    def exudates_stand(self) -> bool:
        """Whether no reader corrected them. Their area is measured on the machine's own."""
        corrected = (f for f in (*self.findings, *self.rejected) if f.verdict in ("added", "rejected"))
        return all(finding.kind != "hard_exudate" for finding in corrected)

    @property
    def cupping(self) -> Cupping | None:
        discs = [item.disc for item in self.photographs if item.gradable and item.disc]
        vertical = _median(disc.vertical_cdr for disc in discs)
        if vertical is None:
            return None
        rims = [astuple(disc.rim) for disc in discs if disc.rim]
        rim = Rim(*(round(median(widths), 2) for widths in zip(*rims, strict=True))) if rims else None
        return Cupping(vertical, _median(d.horizontal_cdr for d in discs), _median(d.area_cdr for d in discs), rim)

    @property
    def vertical_cdr(self) -> float | None:
        return cupping.vertical if (cupping := self.cupping) else None

    @property
    def trend(self) -> tuple[TrendPoint, ...]:
        """Oldest first, ending with this visit, over visits that were matched to each other."""
        if not self.searched_for:
            return ()
        red, grade = sum(map(self.count, RED_LESIONS)), self.grade.dr_grade if self.grade else None
        new = self.count("new") if self.progression else None
        earlier = list(self.earlier_trend)
        if earlier:  # two visits together can reveal lesions in the prior that it did not list by itself
            revealed = self.count("resolved") + self.count("persistent")
            earlier[-1] = replace(earlier[-1], red_lesions=max(earlier[-1].red_lesions, revealed))
        return *earlier, TrendPoint(self.taken_at, red, grade, new)

    def count(self, kind_or_status: LesionKind | Status) -> int:
        present = sum(kind_or_status in (finding.kind, finding.status) for finding in self.findings)
        if kind_or_status == "not_assessable" and self.progression:
            return present + len(self.progression.prior_not_assessable)
        return len(self.resolved) if kind_or_status == "resolved" else present


@dataclass(frozen=True)
class Cause:
    """One reason for the outcome."""

    reason: Reason
    eye: Eye | Literal["undetermined"] | None = None
    """None if it concerns the whole study."""


@dataclass(frozen=True)
class Assessment:
    study: Study
    version: str
    """Of the method and its models."""
    eyes: tuple[EyeAssessment, ...]
    """Right, then left, whether photographed or not; then the undetermined eye, if any."""
    set_aside: tuple[SetAside, ...] = ()
    alerts: tuple[Alert, ...] = ()
    search_unfinished: bool = False
    """Whether the PACS may hold a prior that could not be had."""
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    outcome: Triage = "review"
    """Stored, not derived, so that no later change of rules alters what was signed."""
    causes: tuple[Cause, ...] = ()
    """The most pressing first."""
    recall_months: int | None = None
    reading: Reading | None = None
    signature: Signature | None = None
    withdrawal: Withdrawal | None = None

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda number: number.item()).decode()  # for NumPy's numbers

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls)

    @property
    def photographs(self) -> tuple[PhotographSummary, ...]:
        return tuple(photograph for eye in self.eyes for photograph in eye.photographs)

    @property
    def sources(self) -> tuple[Source, ...]:
        """Everything of this study that the documents mention, in the order of its numbers in them."""
        examined = (photograph.source for photograph in self.photographs)
        return *examined, *(item.source for item in self.set_aside if item.source)

    @property
    def all_analysed(self) -> bool:
        """Whether nothing that might have shown disease was set aside."""
        return not any(item.may_hide_disease for item in self.set_aside)

    @property
    def cdr_asymmetry(self) -> float | None:
        """The right eye's vertical cup-to-disc ratio less the left's."""
        right, left = (eye.vertical_cdr for eye in self.eyes[:2])
        return None if right is None or left is None else round(right - left, 2)

    @property
    def identity_in_doubt(self) -> bool:
        return self.has_cause("identity_doubt")

    @property
    def failed(self) -> bool:
        return self.has_cause("analysis_failed")

    @property
    def rank(self) -> int:
        """The place in a worklist, from 0. New lesions put a study first among those of its outcome."""
        return 2 * list(TABLE).index(self.outcome) + (not self.count("new"))

    def has_cause(self, *reasons: Reason) -> bool:
        return any(cause.reason in reasons for cause in self.causes)

    def count(self, kind_or_status: LesionKind | Status) -> int:
        return sum(eye.count(kind_or_status) for eye in self.eyes)

    def may_have_photographed(self, eye: EyeAssessment) -> bool:
        """What was set aside, or could not be assigned, may well be this eye's."""
        if eye.photographs or any(item.eye is None or item.eye_contradicted for item in self.photographs):
            return True
        sources = (item.source for item in self.set_aside if item.problem != "not_a_photograph")
        return any(source is None or source.eye in (eye.eye, None) for source in sources)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(median(known), 2) if known else None
