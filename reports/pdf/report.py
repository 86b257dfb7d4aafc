"""What the PDF shows. `report.typ` lays it out."""

from itertools import zip_longest
from typing import Any

from assessment import Assessment, EyeAssessment, Finding, PhotoOf, Study
from reports import narrative, product, wording
from reports.pdf.typesetting import embedded, typeset
from reports.pictures.closeups import before_and_after, changes
from reports.pictures.marks import MARKS, symbol
from reports.pictures.overlay import draw_overlay, key_photographs, legend, not_shown
from reports.revision import Revision

# What two pages hold.
_MOST_CLOSE_UPS = 8
_MOST_VISITS = 6
_MOST_NOTES = 5
_MAIN_SIZE, _SMALL_SIZE = 880, 440  # pixels
_SEXES = {"F": "Female", "M": "Male", "O": "Other"}


def pdf_report(assessment: Assessment, photo_of: PhotoOf, revision: Revision) -> bytes:
    study, status = assessment.study, revision.status(assessment)
    eyes = [] if assessment.withdrawal else assessment.eyes
    sections = narrative.sections(assessment)
    verdict, *impression = sections["Impression"]
    content = {
        "title": wording.TITLE,
        "issued_at": revision.issued_at.timetuple()[:3],
        "maker": f"{product.NAME} {product.VERSION}, models {assessment.version}",
        "disclaimer": wording.DISCLAIMER,
        "status": status,
        "status_label": f"{wording.STATUSES[status]}, revision {revision.number}",
        "standing": narrative.standing(assessment, revision),
        "order": _order(study),
        "outcome": "withdrawn" if assessment.withdrawal else assessment.outcome,
        "headline": wording.headline(assessment),
        "verdict": verdict.partition(". ")[2],  # the banner has its first word
        "impression": impression,
        "recommendation": sections["Recommendation"],
        "eyes": [_eye(assessment, eye, photo_of) for eye in eyes],
        "legend": [(embedded(symbol(name, 64)), MARKS[name].label) for name in legend(*eyes)],
        "findings": _findings(assessment),
        "asymmetry": narrative.describe_asymmetry(assessment),
        "comparison": sections.get("Comparison", []),
        "compared": any(eye.progression for eye in eyes),
        **_changes(assessment, photo_of),
        "technique": _technique(assessment) if eyes else [],
        "not_assessed": sections.get("Not assessed", []),
    }
    return typeset(content, revision.issued_at)


def _order(study: Study) -> dict[str, str]:
    patient, born = study.patient, study.patient.birth_date
    stated = {
        "Patient": wording.person(patient.name),
        "Patient ID": f"{patient.id} ({patient.issuer})" if patient.id and patient.issuer else patient.id,
        "Date of birth": born and f"{born[:4]}-{born[4:6]}-{born[6:]}",
        "Sex": _SEXES.get(patient.sex, ""),
        "Referred by": wording.person(study.referring_physician),
        "Accession number": study.accession_number,
        "Photographed": wording.day(study.taken_at),
        "Examination": study.description or "Fundus photography",
    }
    # A header can hold far more than DICOM allows, and the footer repeats it on every page.
    return {label: wording.clipped(wording.one_line(value), 200) or "Not stated" for label, value in stated.items()}


def _eye(assessment: Assessment, eye: EyeAssessment, photo_of: PhotoOf) -> dict[str, Any]:
    photographs = key_photographs(eye)
    pictures = [
        {
            "picture": embedded(draw_overlay(eye, item, photo_of(item.source), _SMALL_SIZE if index else _MAIN_SIZE)),
            "caption": narrative.caption(assessment, item),
        }
        for index, item in enumerate(photographs)
    ]
    elsewhere = len(not_shown(eye, photographs[:1]))
    trend = [
        {"day": wording.day(point.taken_at), "red": point.red_lesions, "new": point.new, "grade": point.dr_grade}
        for point in eye.trend[-_MOST_VISITS:]
    ]
    return {
        "name": wording.EYES[eye.eye],
        "pictures": pictures,
        "note": f"{wording.counted(elsewhere, 'more lesion')} in other fields" if elsewhere else "",
        "absence": "" if pictures else narrative.summarise(assessment, eye),
        "comparison": narrative.comparison(assessment, eye) if eye.gradable else ["Not compared."],
        "trend": trend if len(trend) > 1 else [],
    }


def _findings(assessment: Assessment) -> list[list[str]]:
    """Rows of a label and each eye's fact."""
    if not any(eye.gradable for eye in assessment.eyes):
        return []
    facts = [narrative.eye_facts(eye) if eye.gradable else {} for eye in assessment.eyes]
    labels = dict.fromkeys(label for each in sorted(facts, key=len, reverse=True) for label in each)
    blanks = {"Readers' corrections": "None"}
    return [[label, *(each.get(label, blanks.get(label, "Not assessed")) for each in facts)] for label in labels]


def _changes(assessment: Assessment, photo_of: PhotoOf) -> dict[str, Any]:
    """The surest changes, taken from the eyes in turn so that neither crowds the other out."""
    turns = zip_longest(*([(eye, finding) for finding in changes(eye)] for eye in assessment.eyes))
    changed = sorted((pair for turn in turns for pair in turn if pair), key=lambda pair: pair[1].status != "new")
    close_ups: list[dict[str, Any]] = []
    for eye, finding in changed:
        if len(close_ups) < _MOST_CLOSE_UPS and (shown := _close_up(eye, finding, photo_of)):
            close_ups.append(shown)
    note = f"{len(close_ups)} of {wording.counted(len(changed), 'change')} shown." if changed else ""
    return {"close_ups": close_ups, "close_ups_note": note}


def _close_up(eye: EyeAssessment, finding: Finding, photo_of: PhotoOf) -> dict[str, Any] | None:
    try:
        pictures = before_and_after(eye, finding, photo_of, 200)
    except LookupError:
        return None
    moments = {"Before": eye.prior.study.taken_at if eye.prior else None, "Now": eye.taken_at}
    place = [wording.EYES[eye.eye], *([finding.quadrant.replace("_", " ")] if finding.quadrant else [])]
    return {
        "pictures": list(map(embedded, pictures)),
        "days": [wording.day(moment) if moment else name for name, moment in moments.items()],
        "what": f"{finding.status} {wording.LESIONS[finding.kind]}".capitalize(),
        "where": ", ".join(place),
    }


def _technique(assessment: Assessment) -> list[str]:
    """A count for each eye, and then only what went wrong."""
    counts = [
        f"{wording.EYES[eye.eye].lower()}, {sum(item.gradable for item in eye.photographs)} of {len(eye.photographs)}"
        for eye in assessment.eyes
        if eye.photographs
    ]
    faulty = [item for item in assessment.photographs if item.defects or item.eye_contradicted]
    faulty.sort(key=lambda item: (not item.eye_contradicted, item.gradable))
    notes = [
        *(narrative.describe_set_aside(assessment, item) for item in assessment.set_aside if item.may_hide_disease),
        *(narrative.describe_photograph(assessment, item) for item in faulty),
        *(narrative.describe_set_aside(assessment, item) for item in assessment.set_aside if not item.may_hide_disease),
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"The Structured Report lists {len(notes) - _MOST_NOTES + 1} more."]
    return [*([f"Gradable colour fundus photographs: {'; '.join(counts)}."] if counts else []), *notes]
