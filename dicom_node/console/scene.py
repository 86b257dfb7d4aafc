"""What the viewer's script is told about a revision. Clinical rules and words stay on the server."""

from dataclasses import dataclass

import numpy as np

from assessment import Assessment, EyeAssessment, Finding, Spot
from dicom_node.console.records import by_source
from dicom_node.ledger.tables import InstanceRow, StudyRow
from reports import MARKS as PRINTED_MARKS, Mark, mark_of, narrative, strokes, wording

_CHANGES = "new", "resolved"
_STATUSES = {"new": "New", "resolved": "Resolved", "persistent": "Persistent", "not_assessable": "Not compared"}
MARKS = {
    name: {
        "label": mark.label,
        "colour": "#" + bytes(mark.colour).hex(),
        "edge": "#fffc" if name == "new" else "#000a",  # red needs a light one on a red retina
        "outline": [line.round(3).tolist() for line in strokes(mark.shape, np.zeros(2), 1)],
    }
    for name, mark in (PRINTED_MARKS | {"rejected": Mark("Rejected", "circle", (150, 150, 150))}).items()
}
"""As in the documents."""


@dataclass(frozen=True)
class Field:
    uid: str
    label: str
    caption: str
    url: str
    prior_url: str | None = None
    anatomy_url: str | None = None


@dataclass(frozen=True)
class Group:
    """One eye, or the photographs that were not analysed."""

    label: str
    fields: list[Field]
    absence: str = ""
    """Why there is no photograph."""
    comparison: str = ""
    prior_day: str = ""
    compared: bool = False
    mosaic_url: str | None = None


@dataclass(frozen=True)
class Lesion:
    uid: str
    group: int
    mark: str
    status: str | None
    verdict: str | None
    title: str
    description: str
    views: tuple[Spot, ...]


def groups(study: StudyRow, number: int, assessment: Assessment) -> list[Group]:
    instances, root = by_source(study.instances), f"/studies/{study.id}"
    found = []
    for index, eye in enumerate(assessment.eyes):
        eye_url, fields = f"{root}/revisions/{number}/eyes/{index}", []
        for item in sorted(eye.photographs, key=lambda p: (not p.gradable, not p.macula_seen, -p.quality)):
            row, caption = instances[item.source], narrative.describe_photograph(assessment, item)
            label = f"{assessment.sources.index(item.source) + 1}{'' if item.gradable else ' ⚠'}"
            prior_url = f"{eye_url}/prior/{row.id}.jpg" if eye.prior else None
            fields.append(Field(row.uid, label, caption, _url(row), prior_url, f"{eye_url}/anatomy/{row.id}"))
        found.append(
            Group(
                wording.EYES[eye.eye],
                fields,
                absence="" if fields else narrative.why_ungraded(assessment, eye),
                comparison=narrative.describe_comparison(assessment, eye),
                prior_day=wording.day(eye.prior.study.taken_at) if eye.prior else "",
                compared=eye.progression is not None,
                mosaic_url=f"{eye_url}/mosaic" if any(item.gradable for item in eye.photographs) else None,
            )
        )
    set_aside = _set_aside(study, assessment)
    return [*found, Group("Not analysed", set_aside)] if set_aside else found


def _set_aside(study: StudyRow, assessment: Assessment) -> list[Field]:
    """A reader may still be able to grade these by eye."""
    rows = {(row.source, row.state): row for row in study.instances if row.is_photograph}
    fields = []
    for item in assessment.set_aside:
        if item.source and item.problem != "withdrawn" and (row := rows.get((item.source, item.problem))):
            caption = f"{wording.EYES[item.source.eye]}. {narrative.describe_set_aside(assessment, item)}"
            fields.append(Field(f"object {row.id}", str(assessment.sources.index(item.source) + 1), caption, _url(row)))
    return fields


def lesions(assessment: Assessment) -> list[Lesion]:
    """Changes first, then the rest; within each, the right eye first and the surest first."""
    every = [
        (index, eye, finding)
        for index, eye in enumerate(assessment.eyes)
        for finding in (*eye.findings, *eye.resolved, *eye.rejected)
    ]
    every.sort(key=lambda each: (each[2].status not in _CHANGES, each[0], each[2].status != "new", -each[2].score))
    return [_lesion(*each) for each in every]


def _lesion(index: int, eye: EyeAssessment, finding: Finding) -> Lesion:
    status = _STATUSES.get(finding.status or "")
    parts = [
        wording.EYES[eye.eye],
        ", ".join(filter(None, [wording.LESIONS[finding.kind].capitalize(), status and status.lower()])),
        finding.quadrant and finding.quadrant.replace("_", " "),
        finding.fovea_distance is not None and f"{finding.fovea_distance:.1f} DD from the fovea",
        finding.status == "persistent" and finding.first_seen and f"first seen {wording.day(finding.first_seen)}",
        finding.verdict,
    ]
    title = f"{eye.eye or '?'} · {status or wording.LESIONS[finding.kind].capitalize()}"
    mark = "rejected" if finding.verdict == "rejected" else mark_of(finding)
    description = " · ".join(part for part in parts if isinstance(part, str))
    return Lesion(finding.tracking_uid, index, mark, finding.status, finding.verdict, title, description, finding.views)


def _url(row: InstanceRow) -> str:
    return f"/studies/{row.study_id}/photographs/{row.id}"
