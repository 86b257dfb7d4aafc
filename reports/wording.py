"""Every sentence that a clinician reads. Nothing here may read as "normal" or as a diagnosis."""

from datetime import datetime

from analysis.change.findings import Shift
from analysis.findings import Defect, LesionKind
from reports.assessment import (
    Alert,
    Assessment,
    EyeAssessment,
    NotCompared,
    Outcome,
    Photograph,
    Progression,
    SetAside,
)
from reports.study import Eye, Problem, Source

DISCLAIMER = "Decision support, not a cleared medical device."
SCOPE = (
    "Preliminary machine result, unverified until a reader signs it. It lists lesions and gives no retinopathy grade. "
    "New vessels, venous beading, IRMA, oedema, glaucoma, AMD and other disease were not assessed."
)

EYES: dict[Eye | None, str] = {"R": "Right eye", "L": "Left eye", None: "Undetermined eye"}
LESIONS: dict[LesionKind, str] = {
    "microaneurysm": "microaneurysm",
    "haemorrhage": "haemorrhage",
    "hard_exudate": "hard exudate",
    "cotton_wool_spot": "cotton-wool spot",
}
OUTCOMES: dict[Outcome, str] = {
    "check_identity": "CHECK PATIENT AND EYE",
    "not_analysed": "NOT ANALYSED",
    "ungradable": "UNGRADABLE",
    "new_lesions": "NEW LESIONS",
    "lesions": "Lesions found",
    "incomplete": "INCOMPLETE",
    "none_found": "No lesion detected, ungraded",
}
ALERTS: dict[Alert, str] = {
    "eye_contradicted": "A photograph is labelled as one eye but shows the other.",
    "prior_mismatch": "The vessels do not match this patient's prior photographs.",
    "eyes_swapped": "An eye matches the prior's other eye: left and right are swapped at one of the visits.",
    "shared_study_uid": "Another patient's photographs were received under the same Study Instance UID.",
    "reused_uid": "A photograph's SOP Instance UID was also received with other pixels, eye, study or patient.",
}
DEFECTS: dict[Defect, str] = {
    "not_fundus": "not a colour photograph of the fundus",
    "swapped_colours": "red and blue are swapped (check the camera's export settings)",
    "too_small": "too few pixels (export at full resolution)",
    "blur": "blurred (refocus, and clean the lens)",
    "dark": "too dark (raise the flash, or let the pupil widen)",
    "glare": "glare (adjust the working distance, or lower the flash)",
    "off_centre": "field off-centre (check fixation)",
}
PROBLEMS: dict[Problem, str] = {
    "not_a_photograph": "it is not a photograph",
    "not_colour": "it is not a colour photograph",
    "several_frames": "it holds several frames; send each photograph as its own object",
    "too_large": "it is over the limit of 100 megapixels",
    "unreadable": "the file is truncated, or its pixels are missing or undecodable",
    "uid_clash": "a different photograph was received first under the same UID",
    "failed": "the analysis failed; a reader must grade it",
    "too_many": "the study is over the limit of 100 photographs",
}
NOT_COMPARED: dict[NotCompared, str] = {
    "ungradable": "this visit has no gradable photograph of the eye",
    "identity_doubt": "the patient or the eye is in doubt",
    "unidentified": "without a patient ID no prior can be looked for",
    "undated": "without a study date no earlier visit can be chosen",
    "no_prior_held": "Retinode holds no earlier gradable photograph of this eye. The PACS was not searched",
    "no_prior_given": "no prior was given",
    "eye_unknown": "the eye is undetermined at one of the visits, and no photographs matched",
    "different_eye": "the vessels do not match. Check patient and eye",
    "other_eye": "it matches that visit's other eye. Check left and right",
    "little_overlap": "the two visits show too little of the same retina",
    "poor_quality": "the photographs are not clear enough to be aligned",
    "failed": "the comparison failed. A reader must compare the visits",
}


def headline(assessment: Assessment) -> str:
    """The outcome in at most 30 characters."""
    partial = assessment.outcome in ("new_lesions", "lesions") and not assessment.complete
    return OUTCOMES[assessment.outcome] + (", incomplete" if partial else "")


def impression(assessment: Assessment) -> list[str]:
    """The whole study in a few paragraphs, the most pressing first."""
    return [
        *(f"CHECK PATIENT AND EYE. {ALERTS[alert]}" for alert in assessment.alerts),
        *(f"{EYES[eye.eye]}: {_describe_findings(assessment, eye)}" for eye in assessment.eyes),
        *(
            describe_photograph(assessment, photograph)
            for photograph in assessment.photographs
            if photograph.eye_contradicted or not photograph.gradable
        ),
        *(describe_set_aside(assessment, item) for item in assessment.set_aside),
    ]


def name_of(assessment: Assessment, source: Source) -> str:
    """Our number for an object, and the numbers that a PACS viewer shows for it."""
    numbers = ("series", source.series_number), ("instance", source.instance_number)
    shown = ", ".join(f"{label} {number}" for label, number in numbers if number is not None)
    ours = f"Image {assessment.sources.index(source) + 1}" if source in assessment.sources else "Prior image"
    return f"{ours} ({shown or source.uid})"


def describe_photograph(assessment: Assessment, photograph: Photograph) -> str:
    parts = [EYES[photograph.eye].lower()]
    if photograph.eye_contradicted:
        parts[0] = f"labelled {parts[0]} but shows the other"
    elif photograph.eye and not photograph.source.eye:
        parts[0] += " (judged from the pixels)"
    if photograph.field_centre in ("macula", "disc"):
        parts.append(f"{photograph.field_centre}-centred")
    parts.append("gradable" if photograph.gradable else "UNGRADABLE")
    defects = "; ".join(DEFECTS[defect] for defect in photograph.defects)
    return f"{name_of(assessment, photograph.source)}: {', '.join(parts)}{': ' if defects else ''}{defects}."


def describe_set_aside(assessment: Assessment, item: SetAside) -> str:
    subject = f"{name_of(assessment, item.source)} was" if item.source else "Further photographs were"
    return f"{subject} NOT ANALYSED: {PROBLEMS[item.problem]}."


def describe_comparison(assessment: Assessment, eye: EyeAssessment) -> str:
    prior = f" with the visit of {_day(eye.prior.study.taken_at)}" if eye.prior else ""
    if eye.prior and not eye.prior.study.taken_at:
        prior = " with an undated prior"
    progression = eye.comparison
    if not isinstance(progression, Progression):
        return f"Not compared{prior}: {NOT_COMPARED[progression]}."
    sentences = [
        f"Compared{prior} over {progression.compared_share:.0%} of the photographed retina. "
        f"Red lesions: {eye.count('new')} new, {eye.count('resolved')} resolved, "
        f"{eye.count('persistent')} persistent, {eye.count('not_assessable')} not assessable."
    ]
    if rates := progression.turnover:
        sentences.append(
            f"Per year: formation {rates.formation:.1f}, disappearance {rates.disappearance:.1f}, "
            f"turnover {rates.total:.1f}."
        )
    else:
        sentences.append("Yearly rates need visits at least six months apart.")
    if progression.exudate_area and (progression.exudate_area.prior or progression.exudate_area.current):
        sentences.append(_describe_shift("Hard exudate area in disc areas", progression.exudate_area, 3))
    if progression.vertical_cdr:
        sentences.append(_describe_shift("Cup-to-disc ratio", progression.vertical_cdr, 2))
    sentences += [f"{name_of(assessment, source)} could not be aligned." for source in progression.unplaced]
    if len(eye.trend) > 2:
        visits = ", ".join(f"{point.red_lesions} ({_day(point.taken_at)})" for point in eye.trend)
        sentences.append(f"Red lesions by visit: {visits}.")
    return " ".join(sentences)


def direction(shift: Shift) -> str:
    return ("larger" if shift.difference > 0 else "smaller") if shift.is_real else "unchanged"


def _describe_findings(assessment: Assessment, eye: EyeAssessment) -> str:
    if not eye.photographs:
        # What was set aside, or could not be assigned, may well be this eye's.
        maybe = any(item.source is None or item.source.eye in (eye.eye, None) for item in assessment.set_aside)
        if maybe or any(photograph.eye is None or photograph.eye_contradicted for photograph in assessment.photographs):
            return "NOT ASSESSED: no usable photograph is known to be of this eye."
        return "NOT PHOTOGRAPHED."
    if not eye.gradable:
        return "UNGRADABLE, so nothing was assessed."
    sentences = [", ".join(_counted(eye.count(kind), LESIONS[kind]) for kind in eye.searched_for) + " detected."]
    if others := [f"{name}s" for kind, name in LESIONS.items() if kind not in eye.searched_for]:
        sentences.append(f"Not looked for: {', '.join(others)}.")
    if not eye.macula_seen:
        sentences.append("The macula was not identified in any gradable photograph.")
    if eye.vertical_cdr is not None:
        sentences.append(f"Vertical cup-to-disc ratio {eye.vertical_cdr:.2f}.")
    return " ".join([*sentences, describe_comparison(assessment, eye)])


def _describe_shift(measure: str, shift: Shift, digits: int) -> str:
    verdict = "within" if direction(shift) == "unchanged" else f"{direction(shift).upper()}, beyond"
    values = f"{shift.prior:.{digits}f} to {shift.current:.{digits}f}"
    return f"{measure}: {values}, {verdict} its repeatability of {shift.repeatability:.{digits}f}."


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "undated"
