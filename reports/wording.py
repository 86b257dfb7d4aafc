"""The terms that a clinician reads. None may read as "normal" or as a diagnosis."""

from datetime import datetime

from analysis import Defect, Grade, LesionKind
from assessment import (
    EYES as EYES,
    TABLE,
    Alert,
    Assessment,
    NotCompared,
    OedemaRisk,
    Problem,
    Reason,
    Triage,
    one_line as one_line,
)
from reports.revision import ReportStatus

TITLE = "Retinal screening report"
DISCLAIMER = "Decision support, not a cleared medical device."

LESIONS: dict[LesionKind, str] = {
    "microaneurysm": "microaneurysm",
    "haemorrhage": "haemorrhage",
    "hard_exudate": "hard exudate",
    "cotton_wool_spot": "cotton-wool spot",
}
STATUSES: dict[ReportStatus, str] = {
    "preliminary": "Preliminary",
    "final": "Final",
    "corrected": "Corrected",
    "withdrawn": "Withdrawn",
}
OUTCOMES: dict[Triage, str] = {
    "urgent": "URGENT",
    "refer": "REFER",
    "review": "REVIEW",
    "retake": "RETAKE",
    "early_recall": "EARLY RECALL",
    "routine": "Routine",
}
NEXT_STEPS: dict[Triage, str] = {
    "urgent": "Refer to ophthalmology at once.",
    "refer": "Refer to ophthalmology.",
    "review": "A reader must decide.",
    "retake": "Take new photographs, or examine at the slit lamp.",
    "early_recall": "Screen again early, in {months} months.",
    "routine": "Screen again in {months} months.",
}
REASONS: dict[Reason, str] = {
    "proliferative_dr": "signs of proliferative retinopathy (grade 4)",
    "severe_dr": "severe non-proliferative retinopathy (grade 3)",
    "moderate_dr": "moderate non-proliferative retinopathy (grade 2)",
    "severe_signs": "signs of severe retinopathy in photographs too poor to grade",
    "macular_exudate": "hard exudate within one disc diameter of the fovea, a risk of macular oedema",
    "glaucoma_suspect": "glaucoma suspect",
    "cdr_asymmetry": "cup larger than the other eye's, a sign of glaucoma risk",
    "amd_suspect": "age-related macular degeneration suspect",
    "identity_doubt": "the patient or the eye is in doubt",
    "other_abnormality": "another retinal disorder suspected",
    "evidence_disagrees": "the grade and the listed lesions do not agree",
    "analysis_failed": "the analysis failed, in whole or in part",
    "ungradable": "ungradable",
    "macula_not_seen": "macula not seen well",
    "confirmed_formation": "new red lesions are forming, as confirmed by the reader",
}
GRADES: dict[Grade, str] = {
    0: "No apparent retinopathy",
    1: "Mild non-proliferative retinopathy",
    2: "Moderate non-proliferative retinopathy",
    3: "Severe non-proliferative retinopathy",
    4: "Signs of proliferative retinopathy",
}
OEDEMA_RISKS: dict[OedemaRisk | None, str] = {
    0: "No hard exudate detected",
    1: "Hard exudate, none near the fovea",
    2: "Hard exudate within one disc diameter of the fovea",
    None: "NOT ASSESSED: the macula was not seen well",
}
ALERTS: dict[Alert, str] = {
    "eye_contradicted": "A photograph is labelled as one eye but shows the other.",
    "prior_mismatch": "The vessels do not match this patient's prior photographs.",
    "eyes_swapped": "An eye matches the prior's other eye: left and right are swapped at one of the visits.",
    "mixed_eyes": "Two photographs of one side do not show the same vessels: one may be another patient's.",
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
    "withdrawn": "it was withdrawn",
}
NOT_COMPARED: dict[NotCompared, str] = {
    "ungradable": "this visit has no gradable photograph of the eye",
    "identity_doubt": "the patient or the eye is in doubt",
    "unidentified": "without a patient ID no prior can be looked for",
    "undated": "without a study date no earlier visit can be chosen",
    "no_prior_held": "Retinode holds no earlier gradable photograph of the eye. The PACS was not searched",
    "no_prior_found": "neither Retinode nor the PACS holds an earlier gradable photograph of the eye",
    "issuer_unknown": "THE PACS LISTS AN EARLIER STUDY with this ID, under an issuer that may not be this site's",
    "query_failed": "THE PACS COULD NOT BE QUERIED, so there may be a prior",
    "retrieve_failed": "the PACS lists an earlier study, but IT COULD NOT BE RETRIEVED",
    "prior_pending": "an earlier study is still being fetched from the PACS",
    "no_prior_given": "no prior was given",
    "eye_unknown": "the eye is undetermined at one of the visits, and no photographs matched",
    "different_eye": "the vessels do not match. Check patient and eye",
    "other_eye": "it matches that visit's other eye. Check left and right",
    "little_overlap": "the two visits show too little of the same retina",
    "poor_quality": "the photographs are not clear enough to be aligned",
    "failed": "the comparison failed. A reader must compare the visits",
}


def headline(assessment: Assessment) -> str:
    """The outcome, and what must be seen with it, short enough for a series description."""
    if assessment.withdrawal:
        return "WITHDRAWN"
    return ", ".join([OUTCOMES[assessment.outcome], *_qualifiers(assessment)])


def _qualifiers(assessment: Assessment) -> list[str]:
    if assessment.identity_in_doubt:
        return ["CHECK PATIENT AND EYE"]
    if not any(eye.photographs or eye.grade for eye in assessment.eyes):
        return ["NOT ANALYSED"]
    qualifiers = ["NEW LESIONS"] if assessment.count("new") else []
    if assessment.outcome == "retake":
        qualifiers += [] if any(eye.gradable for eye in assessment.eyes) else ["UNGRADABLE"]
    elif assessment.has_cause("analysis_failed", *TABLE["retake"]):
        qualifiers.append("incomplete")
    elif not all(eye.grade for eye in assessment.eyes[:2]):
        qualifiers.append("one-eye study")
    return qualifiers


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "undated"


def minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}".strip()


def person(name: str) -> str:
    """A DICOM person name as it is read: "Family, Given", with its other scripts in brackets."""
    groups = []
    for group in name.split("="):
        family, *others = group.split("^")
        groups.append(", ".join(filter(None, [family.strip(), " ".join(" ".join(others).split())])))
    first, *rest = [group for group in groups if group] or [""]
    return f"{first} ({'; '.join(rest)})" if rest else first
