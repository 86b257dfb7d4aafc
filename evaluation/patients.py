"""Measures of what is decided for whole patients and eyes, by the product's own assessment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import cv2
import numpy as np

from analysis import Image
from assessment import (
    TABLE,
    Assessment,
    Eye,
    EyeAssessment,
    Patient,
    Reason,
    Source,
    Study,
    Triage,
    Visit,
    assess,
    outcome_of,
)
from evaluation.dataset import Sample
from evaluation.drawing import FALSE, ringed
from evaluation.grading import has_other_disease, true_grade
from evaluation.intervals import proportion
from evaluation.lesions import is_healthy
from evaluation.measure import Case, Measure

_REFERRED: tuple[Triage, ...] = "urgent", "refer"
_EYES: dict[str | None, Eye] = {"L": "L", "R": "R"}
_TILE = 640


@dataclass(frozen=True)
class Decision:
    """One patient's photographs and their assessment, whole or as far as it concerns one eye."""

    cases: dict[Source, Case]
    assessment: Assessment
    reasons: frozenset[Reason]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Decision:
        sources = {
            Source(str(number), "", "", "", _EYES.get(case.sample.choice("eye", "L", "R"))): case
            for number, case in enumerate(cases)
        }
        visit = Visit(Study("", Patient()), cases[0].photo.version, {each: sources[each].photo for each in sources})
        assessment = assess(visit, "no_prior_given")
        return cls(sources, assessment, frozenset(cause.reason for cause in assessment.causes))

    def eyes(self) -> Iterator[Decision]:
        """Each with its own reasons. A lone eye has them all."""
        for eye in (eyes := [eye for eye in self.assessment.eyes if eye.photographs]):
            own = (
                each.reason
                for each in self.assessment.causes
                if len(eyes) == 1 or each.eye == (eye.eye or "undetermined")
            )
            yield Decision(
                {each.source: self.cases[each.source] for each in eye.photographs}, self.assessment, frozenset(own)
            )

    @property
    def caption(self) -> str:
        labels = (
            f"{each.id} (grade {true_grade(each)})" if each.row.get("dr_grade") else each.id for each in self.samples
        )
        return f"{', '.join(labels)}: {', '.join([self.outcome, *sorted(self.reasons)])}"

    @property
    def samples(self) -> list[Sample]:
        return [case.sample for case in self.cases.values()]

    @property
    def outcome(self) -> Triage:
        return outcome_of(self.reasons)

    @property
    def worst_grade(self) -> int | None:
        return max((grade for each in self.samples if (grade := true_grade(each)) is not None), default=None)

    @property
    def assessed_eye(self) -> EyeAssessment:
        return next(eye for eye in self.assessment.eyes if eye.photographs and eye.photographs[0].source in self.cases)


def _draw(decision: Decision) -> Image:
    """Its photographs side by side, with the listed lesions ringed."""
    spots = [finding.views[0] for eye in decision.assessment.eyes for finding in eye.findings]
    pictures = (
        ringed(case.photo, ([(spot.x, spot.y) for spot in spots if spot.source_uid == source.uid], FALSE))
        for source, case in decision.cases.items()
    )
    return np.hstack([cv2.resize(picture, (_TILE, _TILE), interpolation=cv2.INTER_AREA) for picture in pictures])


type _Test = Callable[[Decision], bool]


def _share(
    name: str, among: _Test, holds: _Test, *, shown_if: bool | None, only_if_any: bool = False
) -> Measure[Decision, bool]:
    """The gallery shows those for which `holds` gives `shown_if`."""
    return Measure(
        name,
        lambda decision: holds(decision) if among(decision) else None,
        lambda outcomes: proportion(outcomes if any(outcomes) or not only_if_any else []),
        lambda outcome: float(outcome == shown_if),
        _draw,
    )


def _outcome_in(*outcomes: Triage) -> _Test:
    return lambda decision: decision.outcome in outcomes


def _given(reason: Reason) -> _Test:
    return lambda decision: reason in decision.reasons


def _graded(*grades: int) -> _Test:
    return lambda decision: decision.worst_grade in grades


def _healthy(decision: Decision) -> bool:
    return all(map(is_healthy, decision.samples))


def _has_other_disease(decision: Decision) -> bool:
    return any(each.row.get("disease") == "other" and has_other_disease(each) for each in decision.samples)


def _oedema_agrees(decision: Decision) -> bool:
    """No answer counts as wrong."""
    grade = decision.assessed_eye.grade
    return grade is not None and str(grade.oedema_risk) == decision.samples[0].choice("dme_risk", *"012")


def _referred_on_one_field(decision: Decision) -> bool:
    macula = [case for case in decision.cases.values() if case.sample.row.get("field") == "macula"]
    return Decision.of(macula[:1] or list(decision.cases.values())[:1]).outcome in _REFERRED


def _is_mild_in_several_fields(decision: Decision) -> bool:
    return decision.worst_grade in (0, 1) and len(decision.cases) > 1


_REFERABLE, _SEVERE = _graded(2, 3, 4), _graded(3, 4)
PATIENT_MEASURES = [
    _share("Healthy patients routine", _healthy, _outcome_in("routine"), shown_if=None),
    *(
        _share(f"Healthy patients given the reason {reason}", _healthy, _given(reason), shown_if=True, only_if_any=True)
        for reason in get_args(Reason)
    ),
    _share("Grade 2 to 4 patients urgent or referred", _REFERABLE, _outcome_in(*_REFERRED), shown_if=None),
    *(
        _share(
            f"Grade 2 to 4 patients missed as {outcome}",
            _REFERABLE,
            _outcome_in(outcome),
            shown_if=True,
            only_if_any=True,
        )
        for outcome in TABLE
        if outcome not in _REFERRED
    ),
]
EYE_MEASURES = [
    _share("Grade 3 or 4 eyes urgent", _SEVERE, _outcome_in("urgent"), shown_if=False),
    _share("Grade 3 or 4 eyes routine", _SEVERE, _outcome_in("routine"), shown_if=True),
    _share("Grade 0 to 2 eyes urgent", _graded(0, 1, 2), _outcome_in("urgent"), shown_if=True),
    _share(
        "Grade 0 or 1 eyes referred on all their fields",
        _is_mild_in_several_fields,
        _outcome_in(*_REFERRED),
        shown_if=True,
    ),
    _share(
        "Grade 0 or 1 eyes referred on one field", _is_mild_in_several_fields, _referred_on_one_field, shown_if=None
    ),
    _share("Eyes with another retinal disease routine", _has_other_disease, _outcome_in("routine"), shown_if=True),
    _share(
        "Oedema risk correct",
        lambda decision: bool(decision.samples[0].row.get("dme_risk")),
        _oedema_agrees,
        shown_if=False,
    ),
]
