"""Applying a reader's corrections to the machine's assessment, then signing or withdrawing it."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from analysis import RED_LESIONS, Risks
from assessment.grading import EyeGrade, evidence_agrees, least_grade, oedema_risk
from assessment.outcome import triaged
from assessment.reading import AddedLesion, BadReading, EyeReading, Reading, Signature, Withdrawal
from assessment.record import Assessment, Cause, EyeAssessment, Finding, SetAside, Status
from assessment.text import EYES, one_line
from assessment.tracking import positioned, with_rates
from assessment.uids import derived_uid

LONGEST_TEXT = 4000  # characters

_UNGRADED = EyeGrade(Risks(0, 0, 0, 0, 0, 0, 0), 0, None, None, False, False, False, True)
"""Where a reader's grade starts when the machine gave none. Probabilities are read from the machine's alone."""


def apply_reading(assessment: Assessment, reading: Reading) -> Assessment:
    """The assessment as signing would issue it. Raises BadReading."""
    if assessment.reading or assessment.withdrawal:
        raise ValueError("a reading applies to the machine's own assessment")
    _check(assessment, reading)
    reading = replace(
        reading, impression="\n".join(filter(None, map(one_line, (reading.impression or "").splitlines()))) or None
    )
    return triaged(replace(assessment, eyes=tuple(_read(eye, reading) for eye in assessment.eyes), reading=reading))


def sign(assessment: Assessment, signature: Signature) -> Assessment:
    if not assessment.reading or assessment.signature:
        raise ValueError("only an assessment that was read, and is not yet signed, can be signed")
    _check_text("A signature needs a name", signature.name)
    _check_length(signature.note)
    name, organization, note = map(one_line, (signature.name, signature.organization, signature.note))
    return replace(assessment, signature=Signature(name, signature.at, organization, note))


def withdraw(assessment: Assessment, withdrawal: Withdrawal) -> Assessment:
    """An assessment that takes back everything said of the study."""
    _check_text("A withdrawal needs a name", withdrawal.name)
    _check_text("A withdrawal needs a reason", withdrawal.reason)
    return Assessment(
        assessment.study,
        assessment.version,
        eyes=(EyeAssessment("R", (), "identity_doubt"), EyeAssessment("L", (), "identity_doubt")),
        set_aside=tuple(SetAside(source, "withdrawn") for source in assessment.sources),
        causes=(Cause("identity_doubt"),),
        withdrawal=Withdrawal(one_line(withdrawal.name), withdrawal.at, one_line(withdrawal.reason)),
    )


def _check_text(rule: str, text: str) -> None:
    if not one_line(text):
        raise BadReading(f"{rule}.")
    _check_length(text)


def _check_length(text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise BadReading(f"A text of {len(text)} characters is over the limit of {LONGEST_TEXT}.")


def _check(assessment: Assessment, reading: Reading) -> None:
    _check_length(reading.impression or "")
    findings = [finding for eye in assessment.eyes for finding in (*eye.findings, *eye.resolved, *eye.rejected)]
    if {*reading.accepted, *reading.rejected} - {finding.tracking_uid for finding in findings}:
        raise BadReading("The reading names a lesion that this revision does not have.")
    if set(reading.not_new) - {finding.tracking_uid for finding in findings if finding.status == "new"}:
        raise BadReading("Only a new lesion can be marked as not new.")
    if set(reading.rejected) & {*reading.accepted, *reading.not_new}:
        raise BadReading("A lesion cannot be both accepted and rejected.")
    frames = {item.source.uid: item.frame for item in assessment.photographs if "not_fundus" not in item.defects}
    for spot in (lesion.spot for lesion in reading.added):
        frame = frames.get(spot.source_uid)
        if not (frame and 0 <= spot.x <= frame.width - 1 and 0 <= spot.y <= frame.height - 1):
            raise BadReading("An added lesion must lie within a fundus photograph of this study.")
    sides = [said.eye for said in reading.eyes]
    if len(set(sides)) < len(sides):
        raise BadReading("The reading grades one eye twice.")
    photographed = [eye.eye for eye in assessment.eyes if assessment.may_have_photographed(eye)]
    for said in reading.eyes:
        if said != EyeReading(said.eye) and said.eye not in photographed:
            raise BadReading(f"{EYES[said.eye]}: it was not photographed, so it cannot be graded.")
        if said.ungradable and said != EyeReading(said.eye, ungradable=True):
            raise BadReading(f"{EYES[said.eye]}: an ungradable eye cannot also be graded.")


def _read(eye: EyeAssessment, reading: Reading) -> EyeAssessment:
    said, own = reading.of_eye(eye.eye), {item.source.uid for item in eye.photographs}
    added = [_added(eye, lesion) for lesion in dict.fromkeys(reading.added) if lesion.spot.source_uid in own]
    if said.ungradable:
        if added:
            raise BadReading(f"{EYES[eye.eye]}: an ungradable eye cannot have added lesions.")
        unusable = (
            replace(item, gradable=False, severe_risk=0, disc=None, fovea=None) if item.gradable else item
            for item in eye.photographs
        )
        return EyeAssessment(eye.eye, tuple(unusable), "ungradable", machine_grade=eye.machine_grade)

    present, gone = (_judged(findings, reading) for findings in ((*eye.findings, *eye.rejected), eye.resolved))
    corrected = replace(
        eye,
        findings=(*(finding for finding in present if finding.verdict != "rejected"), *added),
        rejected=tuple(finding for finding in (*present, *gone) if finding.verdict == "rejected"),
    )
    if progression := eye.progression:
        resolved = tuple(finding for finding in gone if finding.verdict != "rejected")
        area = progression.exudate_area if corrected.exudates_stand else None
        progression = replace(progression, resolved=resolved, exudate_area=area)
        corrected = with_rates(replace(corrected, comparison=progression))
    return replace(corrected, grade=_regraded(corrected, said))


def _judged(findings: Iterable[Finding], reading: Reading) -> list[Finding]:
    rejected, not_new, accepted = set(reading.rejected), set(reading.not_new), set(reading.accepted)

    def judge(finding: Finding) -> Finding:
        if finding.tracking_uid in rejected:
            return replace(finding, verdict="rejected")
        if finding.tracking_uid in not_new:
            return replace(finding, verdict="accepted", status="persistent", first_seen=None)
        return replace(finding, verdict="accepted") if finding.tracking_uid in accepted else finding

    return [judge(finding) for finding in findings]


def _added(eye: EyeAssessment, added: AddedLesion) -> Finding:
    status: Status | None = None
    if eye.progression and added.kind in RED_LESIONS:
        status = "new" if added.is_new else "not_assessable"
    finding = Finding(derived_uid(added), added.kind, 1.0, (added.spot,), status=status, first_seen=eye.taken_at)
    return positioned(replace(finding, verdict="added"), eye)


def _regraded(eye: EyeAssessment, said: EyeReading) -> EyeGrade | None:
    stated = {name: value for name, value in asdict(said).items() if value is not None and name in vars(_UNGRADED)}
    marked = [finding for finding in eye.findings if finding.verdict]
    if not eye.grade and said.dr_grade is None:
        if stated or marked:  # otherwise the disease that the reader saw would go out as a retake
            raise BadReading(f"{EYES[eye.eye]}: the machine gave no grade, so choose one to go with your findings.")
        return None
    grade = eye.grade or _UNGRADED
    # Unless the reader says otherwise, a lesion that they marked must not leave the grade below what it defines.
    dr_grade = max(grade.dr_grade, least_grade(marked))
    grade = replace(grade, dr_grade=dr_grade, oedema_risk=oedema_risk(eye.findings, eye.macula_seen))
    grade = replace(grade, **stated)
    return replace(grade, evidence_agrees=not eye.searched_for or evidence_agrees(grade.dr_grade, eye.findings))
