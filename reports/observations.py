"""The assessment as coded values, which the SR, HL7 and FHIR all carry."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal, get_args

from pydicom.sr.coding import Code

from analysis import LESION_KINDS
from assessment import Assessment, EyeAssessment, EyeGrade, Progression, Status
from reports import codes, narrative, wording

Flag = Literal["AA", "A", "N"]
"""Critical, abnormal and normal, in HL7 and FHIR alike."""


@dataclass(frozen=True)
class Observation:
    name: Code
    value: Code | float
    unit: Code = codes.NO_UNITS


def outcome(assessment: Assessment) -> Code:
    if assessment.withdrawal:
        return codes.named("withdrawn")
    return codes.private(assessment.outcome, wording.OUTCOMES[assessment.outcome].capitalize())


def reasons(assessment: Assessment) -> list[Code]:
    distinct = dict.fromkeys(cause.reason for cause in assessment.causes)
    return [codes.named(reason, wording.REASONS[reason].split(", a ")[0]) for reason in distinct]


def flag(assessment: Assessment) -> Flag | None:
    """Systems show an unflagged result as normal, so whatever needs anything done is flagged."""
    if assessment.outcome != "routine":
        return "AA" if assessment.outcome == "urgent" else "A"
    flags = [eye_flag(assessment, eye) for eye in assessment.eyes]
    return "A" if "A" in flags else "N" if flags[:2] == ["N", "N"] else None


def eye_flag(assessment: Assessment, eye: EyeAssessment) -> Flag | None:
    if eye.grade and eye.grade.dr_grade >= 3:
        return "AA"
    has_cause = any(cause.eye in (eye.eye or "undetermined", None) for cause in assessment.causes)
    if has_cause or (eye.grade and (eye.grade.dr_grade or eye.count("new"))):
        return "A"
    return "N" if eye.grade and not eye.findings else None


def of_patient(assessment: Assessment) -> Iterator[Observation]:
    if assessment.recall_months:
        yield Observation(codes.RECALL, assessment.recall_months, codes.MONTHS)
    if assessment.cdr_asymmetry is not None:
        yield Observation(codes.CDR_ASYMMETRY, assessment.cdr_asymmetry, codes.RATIO)


def of_eye(assessment: Assessment, eye: EyeAssessment) -> Iterator[Observation]:
    """What a record system files."""
    yield Observation(codes.EYE_STATUS, codes.named(_eye_status(assessment, eye)))
    if not eye.gradable:
        return
    if eye.grade:
        yield from _grading(eye.grade)
    for kind in LESION_KINDS:
        if kind in eye.searched_for or eye.count(kind):
            yield Observation(codes.COUNTS[kind], eye.count(kind), codes.LESIONS)
    if eye.vertical_cdr is not None:
        yield Observation(codes.VERTICAL_CDR, eye.vertical_cdr, codes.RATIO)
    if isinstance(eye.comparison, Progression):
        yield from _progression(eye, eye.comparison)
    else:
        yield Observation(codes.NOT_COMPARED, codes.named(eye.comparison))


def supporting(eye: EyeAssessment) -> Iterator[Observation]:
    """What lies behind the grade, for the SR alone."""
    if cupping := eye.cupping:
        for name, ratio in (codes.HORIZONTAL_CDR, cupping.horizontal), (codes.AREA_CDR, cupping.area):
            if ratio is not None:
                yield Observation(name, ratio, codes.RATIO)
        if cupping.rim:
            for side, width in asdict(cupping.rim).items():
                yield Observation(codes.RIM_WIDTHS[side], width, codes.DISC_DIAMETERS)
            yield Observation(codes.ISNT, codes.ANSWERS[bool(cupping.follows_isnt)])
    if eye.grade and (machine := eye.machine_grade):
        yield Observation(codes.EVIDENCE_AGREES, codes.ANSWERS[eye.grade.evidence_agrees])
        if machine.dr_grade != eye.grade.dr_grade:
            yield Observation(codes.MACHINE_GRADE, codes.GRADES[machine.dr_grade])
        for risk, probability in asdict(machine.risks).items():
            if probability is not None:
                yield Observation(codes.PROBABILITIES[risk], round(probability, 3))


def _eye_status(assessment: Assessment, eye: EyeAssessment) -> str:
    if eye.gradable:
        return "gradable"
    if eye.photographs:
        return "ungradable"
    return "not_assessed" if assessment.may_have_photographed(eye) else "no_photograph"


def _grading(grade: EyeGrade) -> Iterator[Observation]:
    yield Observation(codes.GRADE, codes.GRADES[grade.dr_grade])
    yield Observation(codes.OEDEMA_RISK, codes.OEDEMA_RISKS[grade.oedema_risk])
    for name, holds in (codes.REFERABLE, grade.referable), (codes.VISION_THREATENING, grade.vision_threatening):
        known = holds or grade.oedema_risk is not None  # an unseen macula may hide either
        yield Observation(name, codes.ANSWERS[holds] if known else codes.named("not_assessed"))
    signs = {
        codes.PROLIFERATIVE_SIGNS: grade.dr_grade == 4,
        codes.GLAUCOMA_SUSPECT: grade.glaucoma_suspect,
        codes.AMD_SUSPECT: grade.amd_suspect,
        codes.OTHER_DISORDER: grade.other_abnormality,
    }
    yield from (Observation(name, codes.ANSWERS[bool(present)]) for name, present in signs.items())


def _progression(eye: EyeAssessment, progression: Progression) -> Iterator[Observation]:
    yield Observation(codes.COMPARED_SHARE, round(100 * progression.compared_share), codes.PERCENT)
    for status in get_args(Status):
        yield Observation(codes.COUNTS[status], eye.count(status), codes.LESIONS)
    if rates := progression.turnover:
        yield Observation(codes.FORMATION, round(rates.formation, 1), codes.PER_YEAR)
        yield Observation(codes.DISAPPEARANCE, round(rates.disappearance, 1), codes.PER_YEAR)
        yield Observation(codes.TURNOVER, round(rates.total, 1), codes.PER_YEAR)
    for name, direction, shift, unit in (
        (codes.EXUDATE_CHANGE, codes.EXUDATE_DIRECTION, progression.exudate_area, codes.DISC_AREAS),
        (codes.CDR_CHANGE, codes.CDR_DIRECTION, progression.vertical_cdr, codes.RATIO),
    ):
        if shift:
            yield Observation(name, round(shift.difference, 3), unit)
            yield Observation(direction, codes.DIRECTIONS[narrative.direction(shift)])
