"""The report's sentences, written once for every document."""

from collections import defaultdict

from analysis import LESION_KINDS, Shift
from assessment import (
    EYES,
    TABLE,
    Assessment,
    Cupping,
    EyeAssessment,
    EyeGrade,
    PhotographSummary,
    Reason,
    SetAside,
    Source,
    outcome_of,
)
from reports import wording
from reports.revision import Revision
from reports.wording import LESIONS, counted, day

_SUSPICIONS: tuple[Reason, ...] = ("glaucoma_suspect", "amd_suspect", "other_abnormality")
_NEVER_ASSESSED = "Retinal thickening, eye pressure, visual fields, and the retina outside the photographs."
_NOT_LOCATED = "New vessels, venous beading and IRMA are not located, and a low grade does not exclude them."


def sections(assessment: Assessment) -> dict[str, list[str]]:
    """The whole report by its headings, the most pressing first."""
    summary = {"Impression": impression(assessment), "Recommendation": recommendation(assessment)}
    if assessment.withdrawal:
        return summary
    gradable = [eye for eye in assessment.eyes if eye.gradable]
    details = {
        "Findings": [
            *(f"{EYES[eye.eye]}: {_describe_findings(eye)}" for eye in gradable),
            *describe_asymmetry(assessment),
        ],
        "Comparison": _by_eye({EYES[eye.eye]: describe_comparison(assessment, eye) for eye in gradable}),
        "Technique and quality": technique(assessment),
        "Not assessed": not_assessed(assessment),
    }
    return summary | {title: paragraphs for title, paragraphs in details.items() if paragraphs}


def as_lines(assessment: Assessment, revision: Revision) -> list[str]:
    """The whole report as plain text."""
    parts = sections(assessment) | {"Status": [standing(assessment, revision), wording.DISCLAIMER]}
    return [line for title, paragraphs in parts.items() for line in ("", title.upper(), *paragraphs)][1:]


def standing(assessment: Assessment, revision: Revision) -> str:
    """The revision, its status, and who answers for it."""
    status, signature = revision.status(assessment), assessment.signature
    replaces = f", replacing revision {revision.number - 1}" if revision.replaces else ""
    if status == "preliminary" and revision.signed_before:
        return (
            f"Revision {revision.number}, preliminary. Machine result, made after revision {revision.signed_before} "
            "was signed. That report stands until a reader signs this one."
        )
    opening = f"Revision {revision.number}, {status}{replaces}."
    if withdrawal := assessment.withdrawal:
        return f"{opening} Withdrawn by {withdrawal.name} on {wording.minute(withdrawal.at)}."
    if not signature:
        return f"{opening} Machine result, unverified until a reader signs it."
    signer = ", ".join(filter(None, [signature.name, signature.organization]))
    addendum = f" Addendum to signed revision {revision.signed_before}." if status == "corrected" else ""
    return f"{opening} Signed by {signer} on {wording.minute(signature.at)}.{addendum} {signature.note}".strip()


def impression(assessment: Assessment) -> list[str]:
    """The outcome with its reasons, any doubt about identity, and then each eye or the reader's own words."""
    if withdrawal := assessment.withdrawal:
        return ["WITHDRAWN. Disregard all earlier Retinode results for this study.", f"Reason: {withdrawal.reason}"]
    written = assessment.reading.impression if assessment.reading else None
    lines = (written or editable_impression(assessment)).splitlines()
    return [_verdict(assessment), *alerts(assessment), *lines]


def editable_impression(assessment: Assessment) -> str:
    """The part of the impression that a reader may rewrite."""
    return "\n".join(f"{EYES[eye.eye]}: {summarise(assessment, eye)}" for eye in assessment.eyes)


def alerts(assessment: Assessment) -> list[str]:
    lead = "CHECK PATIENT AND EYE." if assessment.identity_in_doubt else "Patient and eye confirmed despite an alert:"
    return [f"{lead} {wording.ALERTS[alert]}" for alert in assessment.alerts]


def reasons(assessment: Assessment) -> list[str]:
    """A sentence for each eye and for the study as a whole, the most pressing first."""
    grouped = defaultdict(list)
    for cause in assessment.causes:
        subject = cause.eye and EYES[None if cause.eye == "undetermined" else cause.eye]
        grouped[subject or "This study"].append(wording.REASONS[cause.reason])
    return _by_eye({subject: f"{'; '.join(words)}." for subject, words in grouped.items()})


def recommendation(assessment: Assessment) -> list[str]:
    if assessment.withdrawal:
        return ["Check whether this patient still needs screening, and any action taken on the withdrawn results."]
    outcome = assessment.outcome
    steps = [wording.NEXT_STEPS[outcome].format(months=assessment.recall_months)]
    if outcome == "urgent" and not assessment.reading:
        steps.insert(0, "Read today.")
    if assessment.identity_in_doubt:
        steps.append("Confirm the patient and the eye before acting on this report.")
    if outcome != "retake" and assessment.has_cause(*TABLE["retake"]):
        steps.append("What could not be graded needs new photographs or the slit lamp.")
    if len(graded := [eye.eye for eye in assessment.eyes if eye.grade]) == 1 and outcome != "retake":
        steps.append(f"This covers the {EYES[graded[0]].lower()} only.")
    if outcome == "routine" and assessment.count("new") and not assessment.reading:
        steps.append("New lesions shorten the interval only if a reader confirms them.")
    return [" ".join(steps)]


def not_assessed(assessment: Assessment) -> list[str]:
    gaps = {}
    for eye in assessment.eyes:
        missing = ["everything"]
        if eye.gradable:
            parts = {
                "the retinopathy grade, glaucoma and AMD": not eye.grade,
                "the macula": eye.grade.oedema_risk is None if eye.grade else not eye.macula_seen,
                "the cup-to-disc ratio": eye.vertical_cdr is None,
                **{f"{LESIONS[kind]}s": kind not in eye.searched_for for kind in LESION_KINDS},
                "change since an earlier visit": not eye.progression,
            }
            missing = [part for part, is_missing in parts.items() if is_missing]
        if missing:
            gaps[EYES[eye.eye]] = f"{'; '.join(missing)}."
    return [*_by_eye(gaps), f"{_NEVER_ASSESSED} {_NOT_LOCATED}"]


def technique(assessment: Assessment) -> list[str]:
    return [
        *(describe_photograph(assessment, photograph) for photograph in assessment.photographs),
        *(describe_set_aside(assessment, item) for item in assessment.set_aside),
    ]


def summarise(assessment: Assessment, eye: EyeAssessment) -> str:
    """One eye in a line."""
    if not eye.gradable:
        return why_ungraded(assessment, eye)
    parts = ["NOT GRADED"]
    if grade := eye.grade:
        signs = {
            "THE LISTED LESIONS DO NOT FIT THIS GRADE": not grade.evidence_agrees and not assessment.reading,
            "hard exudate near the fovea": grade.oedema_risk == 2,
            "macula NOT ASSESSED": grade.oedema_risk is None,
            **{wording.REASONS[reason]: getattr(grade, reason) for reason in _SUSPICIONS},
        }
        parts = [describe_grade(grade), *(sign for sign, present in signs.items() if present)]
    if eye.progression and eye.prior:
        since = f"since {day(eye.prior.study.taken_at)}" if eye.prior.study.taken_at else "since the prior"
        new, resolved = eye.count("new"), eye.count("resolved")
        change = f"{new} new and {resolved} resolved red lesions" if new or resolved else "no new red lesion detected"
        parts.append(f"{change} {since}")
    return "; ".join(parts) + "."


def why_ungraded(assessment: Assessment, eye: EyeAssessment) -> str:
    if not eye.photographs:
        if assessment.may_have_photographed(eye):
            return "NOT ASSESSED: no usable photograph is known to be of this eye."
        return "NOT PHOTOGRAPHED."
    if assessment.reading and assessment.reading.of_eye(eye.eye).ungradable:
        return "UNGRADABLE, in the reader's judgement."
    defects = dict.fromkeys(defect for photograph in eye.photographs for defect in photograph.defects)
    return f"UNGRADABLE: {'; '.join(wording.DEFECTS[defect] for defect in defects)}."


def eye_facts(eye: EyeAssessment) -> dict[str, str]:
    """A gradable eye's findings, each under its label."""
    facts = {"Retinopathy": "NOT GRADED"}
    if grade := eye.grade:
        facts = {"Retinopathy": describe_grade(grade) + _machine_note(eye, grade)}
        levels = {"Yes, vision-threatening": grade.vision_threatening, "Yes": grade.referable, "No": True}
        level = next(name for name, holds in levels.items() if holds)
        facts["Referable retinopathy"] = "NOT ASSESSED" if level == "No" and grade.oedema_risk is None else level
        facts["Oedema risk"] = wording.OEDEMA_RISKS[grade.oedema_risk]
    if kinds := [kind for kind in LESION_KINDS if kind in eye.searched_for or eye.count(kind)]:
        found = [counted(eye.count(kind), LESIONS[kind]) for kind in kinds if eye.count(kind)]
        facts["Lesions"] = ", ".join(found) or "None detected"
    if cupping := eye.cupping:
        facts |= _cupping_facts(cupping)
    if grade:
        signs = {
            "Glaucoma": grade.glaucoma_suspect,
            "AMD": grade.amd_suspect,
            "Other disorder": grade.other_abnormality,
        }
        facts |= {name: "SUSPECTED" if present else "Not suspected" for name, present in signs.items()}
    added = sum(finding.verdict == "added" for finding in eye.findings)
    if added or eye.rejected:
        facts["Readers' corrections"] = f"{counted(added, 'lesion')} added, {len(eye.rejected)} rejected"
    return facts


def describe_grade(grade: EyeGrade) -> str:
    return f"{wording.GRADES[grade.dr_grade]} (ICDR {grade.dr_grade})"


def describe_asymmetry(assessment: Assessment) -> list[str]:
    difference = assessment.cdr_asymmetry
    return [] if difference is None else [f"Vertical cup-to-disc asymmetry between the eyes: {abs(difference):.2f}."]


def name_of(assessment: Assessment, source: Source) -> str:
    """Our number for an object, and the numbers that a PACS viewer shows for it."""
    numbers = ("series", source.series_number), ("instance", source.instance_number)
    shown = ", ".join(f"{label} {number}" for label, number in numbers if number is not None)
    ours = f"Image {assessment.sources.index(source) + 1}" if source in assessment.sources else "Prior image"
    return f"{ours} ({shown or source.uid})"


def caption(assessment: Assessment, photograph: PhotographSummary) -> str:
    parts = [f"Image {assessment.sources.index(photograph.source) + 1}"]
    if not photograph.gradable:
        parts.append("UNGRADABLE")
    elif photograph.field_centre in ("macula", "disc"):
        parts.append(f"{photograph.field_centre}-centred")
    return ", ".join(parts)


def describe_photograph(assessment: Assessment, photograph: PhotographSummary) -> str:
    parts = [EYES[photograph.eye].lower()]
    if photograph.eye_contradicted:
        parts[0] = f"labelled {parts[0]} but shows the other"
    elif photograph.eye and not photograph.source.eye:
        parts[0] += " (judged from the pixels)"
    if photograph.field_centre in ("macula", "disc"):
        parts.append(f"{photograph.field_centre}-centred")
    parts.append("gradable" if photograph.gradable else "UNGRADABLE")
    defects = "; ".join(wording.DEFECTS[defect] for defect in photograph.defects)
    return f"{name_of(assessment, photograph.source)}: {', '.join(parts)}{': ' if defects else ''}{defects}."


def describe_set_aside(assessment: Assessment, item: SetAside) -> str:
    subject = f"{name_of(assessment, item.source)} was" if item.source else "Further photographs were"
    return f"{subject} NOT ANALYSED: {wording.PROBLEMS[item.problem]}."


def comparison(assessment: Assessment, eye: EyeAssessment) -> list[str]:
    prior = f" with the visit of {day(eye.prior.study.taken_at)}" if eye.prior else ""
    if eye.prior and not eye.prior.study.taken_at:
        prior = " with an undated prior"
    progression = eye.comparison
    if isinstance(progression, str):
        return [f"Not compared{prior}: {wording.NOT_COMPARED[progression]}."]
    sentences = [
        f"Compared{prior} over {progression.compared_share:.0%} of the photographed retina.",
        f"Red lesions: {eye.count('new')} new, {eye.count('resolved')} resolved, "
        f"{eye.count('persistent')} persistent, {eye.count('not_assessable')} not assessable.",
    ]
    if assessment.search_unfinished:
        sentences.append("The PACS may hold a later prior, which could not be fetched.")
    if rates := progression.turnover:
        sentences.append(
            f"Per year: formation {rates.formation:.1f}, disappearance {rates.disappearance:.1f}, "
            f"turnover {rates.total:.1f}."
        )
    else:
        sentences.append("Yearly rates need dated visits at least six months apart.")
    if progression.exudate_area and (progression.exudate_area.prior or progression.exudate_area.current):
        sentences.append(_describe_shift("Hard exudate area in disc areas", progression.exudate_area, 3))
    if progression.vertical_cdr:
        sentences.append(_describe_shift("Cup-to-disc ratio", progression.vertical_cdr, 2))
    sentences += [f"{name_of(assessment, source)} could not be aligned." for source in progression.unplaced]
    if len(eye.trend) > 2:
        visits = ", ".join(f"{point.red_lesions} ({day(point.taken_at)})" for point in eye.trend)
        sentences.append(f"Red lesions by visit: {visits}.")
    return sentences


def describe_comparison(assessment: Assessment, eye: EyeAssessment) -> str:
    return " ".join(comparison(assessment, eye))


def direction(shift: Shift) -> str:
    return ("larger" if shift.difference > 0 else "smaller") if shift.is_real else "unchanged"


def _by_eye(lines: dict[str, str]) -> list[str]:
    """What holds for both eyes is said once."""
    right, left = EYES["R"], EYES["L"]
    if right in lines and lines[right] == lines.get(left):
        lines = {"Both eyes" if name == right else name: line for name, line in lines.items() if name != left}
    return [f"{name}: {line}" for name, line in lines.items()]


def _verdict(assessment: Assessment) -> str:
    reading, listed = assessment.reading, reasons(assessment)
    if reading and reading.outcome and reading.outcome != outcome_of([cause.reason for cause in assessment.causes]):
        listed.insert(0, "The reader chose this outcome.")
    listed = listed or ["No referable disease detected in what was assessed."]
    return " ".join([f"{wording.OUTCOMES[assessment.outcome]}.", *listed])


def _describe_findings(eye: EyeAssessment) -> str:
    return " ".join(f"{label}: {fact}." for label, fact in eye_facts(eye).items())


def _machine_note(eye: EyeAssessment, grade: EyeGrade) -> str:
    if not eye.machine_grade:
        return ", graded by the reader alone"
    if eye.machine_grade.dr_grade != grade.dr_grade:
        return f", changed by the reader from {eye.machine_grade.dr_grade}"
    return "" if grade.evidence_agrees else ", which the listed lesions do not fit"


def _cupping_facts(cupping: Cupping) -> dict[str, str]:
    ratios = {"vertical": cupping.vertical, "horizontal": cupping.horizontal, "area": cupping.area}
    facts = {"Cup-to-disc ratio": ", ".join(f"{r:.2f} {name}" for name, r in ratios.items() if r is not None)}
    if rim := cupping.rim:
        widths = ", ".join(f"{side[0].upper()} {width:.2f}" for side, width in vars(rim).items())
        facts["Rim to disc ratio"] = f"{widths}; ISNT {'met' if cupping.follows_isnt else 'not met'}"
    return facts


def _describe_shift(measure: str, shift: Shift, digits: int) -> str:
    verdict = "within" if direction(shift) == "unchanged" else f"{direction(shift).upper()}, beyond"
    values = f"{shift.prior:.{digits}f} to {shift.current:.{digits}f}"
    return f"{measure}: {values}, {verdict} its repeatability of {shift.repeatability:.{digits}f}."
