"""The Structured Report, by TID 1500: the report as text, then each eye, each photograph and each lesion."""

import re
from collections.abc import Iterator

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from analysis import LESION_KINDS
from assessment import (
    Assessment,
    EyeAssessment,
    Finding,
    PhotographSummary,
    SetAside,
    Signature,
    Source,
    Spot,
    derived_uid,
)
from reports import codes, narrative, observations, product, wording
from reports.dicom.content import (
    as_encoded,
    coded,
    day,
    encoded,
    finding,
    group,
    image,
    number,
    observed,
    point,
    put_content,
    site,
    text,
    time_point,
)
from reports.dicom.header import file_under, reference_to
from reports.dicom.series import device_observer, series
from reports.revision import Revision

_LONGEST_NAME = 64  # bytes


def structured_report(assessment: Assessment, revision: Revision) -> Dataset:
    priors = [source for eye in assessment.eyes if eye.prior for source in eye.prior.sources]
    placeholder = sr.MeasurementsAndQualitativeEvaluations(sr.TrackingIdentifier(identifier="placeholder"))
    outline = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=device_observer()), codes.FUNDUS_PHOTOGRAPHY, [placeholder]
    )
    report = sr.ComprehensiveSR(
        # The first item decides the study, so it must not be a prior.
        evidence=[reference_to(source) for source in (*assessment.sources, *priors)],
        content=outline,
        sop_instance_uid=derived_uid(revision.uid, "report"),
        instance_number=1,
        is_complete=True,
        is_final=revision.status(assessment) != "preliminary",
        previous_versions=[reference_to(revision.replaces)] if revision.replaces else None,
        **series(assessment, revision, "SR"),
    )
    if assessment.signature:
        _verify(report, assessment.signature)
    # The groups go in last, because the constructor would copy and search them all several times.
    measurements = report.ContentSequence[-1]
    algorithm = sr.AlgorithmIdentification(product.NAME, f"{product.VERSION} {assessment.version}")
    put_content(measurements, [*map(encoded, algorithm), *_groups(assessment, revision)])
    # Viewers show the items in order, and a reader wants the impression before hundreds of lesions.
    conclusions = list(_conclusions(assessment, revision))
    summary = sr.ContainerContentItem(codes.QUALITATIVE_EVALUATIONS, False, relationship_type="CONTAINS")
    summary.add_new("ContentSequence", "SQ", conclusions)
    report.add_new("ContentSequence", "SQ", [*list(report.ContentSequence)[:-1], summary, measurements])
    file_under(assessment.study, report, *(item.get("TextValue", "") for item in conclusions))
    as_encoded(measurements)
    return as_encoded(report)


def _verify(report: Dataset, signature: Signature) -> None:
    """highdicom would put in its own clock, and not the moment of signing."""

    def fitted(words: str) -> str:  # the revision's text has them whole
        return re.sub(r"[\\^=]", " ", words).encode()[: _LONGEST_NAME - 1].decode(errors="ignore").strip()

    observer = Dataset()
    observer.VerifyingObserverName = f"{fitted(signature.name)}^"
    observer.VerifyingOrganization = fitted(signature.organization) or "Not stated"
    observer.VerificationDateTime = f"{signature.at:%Y%m%d%H%M%S%z}"
    observer.VerifyingObserverIdentificationCodeSequence = []
    report.VerificationFlag, report.VerifyingObserverSequence = "VERIFIED", [observer]


def _conclusions(assessment: Assessment, revision: Revision) -> Iterator[Dataset]:
    terms = [
        (codes.OUTCOME, observations.outcome(assessment)),
        (codes.REPORT_STATUS, codes.named(revision.status(assessment))),
        *((codes.REASON, reason) for reason in observations.reasons(assessment)),
        *((codes.IDENTITY_ALERT, codes.named(alert)) for alert in assessment.alerts),
    ]
    texts = [(codes.SECTIONS[title], line) for title, lines in narrative.sections(assessment).items() for line in lines]
    texts += (codes.REVISION, narrative.standing(assessment, revision)), (codes.COMMENT, wording.DISCLAIMER)
    yield from (sr.CodeContentItem(name, value, "CONTAINS") for name, value in terms)
    yield from (sr.TextContentItem(name, value, "CONTAINS") for name, value in texts)


def _groups(assessment: Assessment, revision: Revision) -> Iterator[bytes]:
    if measures := list(map(observed, observations.of_patient(assessment))):
        yield group("Patient", derived_uid(revision.uid, "patient"), measures)
    for eye in assessment.eyes:
        yield group(wording.EYES[eye.eye], derived_uid(revision.uid, eye.eye), _summary(assessment, eye))
    for eye in assessment.eyes:
        for photograph in eye.photographs:
            yield from _photograph(assessment, eye, photograph)
    for item in assessment.set_aside:
        if item.source:
            yield _set_aside(assessment, item, item.source)
    for eye in assessment.eyes:
        yield from _lesions(eye)


def _summary(assessment: Assessment, eye: EyeAssessment) -> Iterator[bytes]:
    yield from (coded(codes.DETECTED, codes.STRUCTURES[kind]) for kind in LESION_KINDS if eye.count(kind))
    yield site(codes.EYE, eye.eye)
    yield from map(observed, observations.of_eye(assessment, eye))
    yield from map(observed, observations.supporting(eye))
    if eye.prior:
        yield text(codes.PRIOR_STUDY, eye.prior.study.uid)
        if eye.prior.study.taken_at:
            yield day(codes.PRIOR_DATE, eye.prior.study.taken_at)


def _photograph(assessment: Assessment, eye: EyeAssessment, photograph: PhotographSummary) -> Iterator[bytes]:
    source, name = photograph.source, narrative.name_of(assessment, photograph.source)
    usable = codes.BELOW_STANDARD if photograph.defects else codes.USABLE
    items = [
        site(codes.EYE, photograph.eye),
        number(codes.QUALITY_SCORE, round(photograph.quality, 2), codes.NO_UNITS),
        coded(codes.IMAGE_QUALITY, usable if photograph.gradable else codes.UNUSABLE),
        *(coded(codes.DEFECT, codes.named(defect)) for defect in photograph.defects),
        *([coded(codes.FIELD, codes.FIELD_CENTRES[photograph.field_centre])] if photograph.field_centre else []),
        coded(codes.MACULA_SEEN, codes.ANSWERS[photograph.gradable and photograph.macula_seen]),
    ]
    if eye.progression:
        items.append(
            coded(codes.ALIGNED, codes.ANSWERS[photograph.gradable and source not in eye.progression.unplaced])
        )
    yield group(name, derived_uid(source.uid, "photograph"), [*items, image(source)])

    def landmark(structure: Code, x: float, y: float, *measures: bytes) -> bytes:
        uid, region = derived_uid(source.uid, structure.value), point(Spot(source.uid, x, y), source)
        return group(f"{name}: {structure.meaning}", uid, [site(structure, photograph.eye), *measures], region)

    if disc := photograph.disc:
        ratios = [] if disc.vertical_cdr is None else [round(disc.vertical_cdr, 2)]
        yield landmark(codes.OPTIC_DISC, disc.x, disc.y, *(number(codes.VERTICAL_CDR, r, codes.RATIO) for r in ratios))
    if photograph.fovea:
        yield landmark(codes.FOVEA, *photograph.fovea)


def _set_aside(assessment: Assessment, item: SetAside, source: Source) -> bytes:
    items = [
        coded(codes.NOT_ANALYSED, codes.named(item.problem)),
        *([] if item.problem == "not_a_photograph" else [image(source)]),
    ]
    return group(narrative.name_of(assessment, source), derived_uid(source.uid, item.problem), items)


def _lesions(eye: EyeAssessment) -> Iterator[bytes]:
    current = {photograph.source.uid: photograph.source for photograph in eye.photographs}
    prior = {source.uid: source for source in eye.prior.sources} if eye.prior else {}
    for count, lesion in enumerate((*eye.findings, *eye.resolved), 1):
        label = f"{wording.EYES[eye.eye]} {count}: {wording.LESIONS[lesion.kind]}"
        label += f", {lesion.status.replace('_', ' ')}" if lesion.status else ""
        spot = lesion.views[0]
        yield group(label, lesion.tracking_uid, _lesion(eye, lesion, "Current"), point(spot, current[spot.source_uid]))
        if lesion.status == "resolved" and (spot_before := lesion.in_prior):
            region = point(spot_before, prior[spot_before.source_uid])
            yield group(label, lesion.tracking_uid, _lesion(eye, lesion, "Prior"), region)
    if eye.progression:
        for spot in eye.progression.prior_not_assessable:
            items = [finding(codes.RED_LESION), site(codes.RETINA, eye.eye), time_point("Prior")]
            items.append(coded(codes.CHANGE, codes.named("not_assessable")))
            label = f"{wording.EYES[eye.eye]}: prior lesion, not assessable"
            yield group(label, derived_uid(spot), items, point(spot, prior[spot.source_uid]))


def _lesion(eye: EyeAssessment, lesion: Finding, visit: str) -> Iterator[bytes]:
    yield finding(codes.STRUCTURES[lesion.kind])
    yield site(codes.RETINA, eye.eye)
    if lesion.status:
        yield time_point(visit)
        yield coded(codes.CHANGE, codes.named(lesion.status))
    if lesion.first_seen and lesion.status in ("persistent", "resolved"):
        yield day(codes.FIRST_SEEN, lesion.first_seen)
    if lesion.verdict:
        yield coded(codes.VERDICT, codes.named(lesion.verdict))
    if lesion.verdict != "added":
        yield number(codes.SCORE, round(lesion.score, 2), codes.NO_UNITS)
    if lesion.fovea_distance is not None:
        yield number(codes.FOVEA_DISTANCE, round(lesion.fovea_distance, 2), codes.DISC_DIAMETERS)
    if lesion.quadrant:
        yield coded(codes.QUADRANT, codes.QUADRANTS[lesion.quadrant])
