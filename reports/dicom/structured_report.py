"""The study's Structured Report, by TID 1500: the impression, then each eye, each photograph and each lesion."""

from collections.abc import Iterator

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from reports import narrative, product, wording
from reports.assessment import Assessment, EyeAssessment, Finding, Photograph, Progression, SetAside, Spot, Status
from reports.dicom import codes
from reports.dicom.content import (
    as_encoded,
    coded,
    container,
    day,
    finding,
    group,
    image,
    number,
    point,
    site,
    text,
    time_point,
)
from reports.dicom.header import file_under, reference_to, series
from reports.revision import Revision
from reports.study import Source

_STATUSES: tuple[Status, ...] = ("new", "resolved", "persistent", "not_assessable")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")


def structured_report(assessment: Assessment, revision: Revision) -> Dataset:
    priors = [source for eye in assessment.eyes if eye.prior for source in eye.prior.sources]
    device = sr.DeviceObserverIdentifyingAttributes(product.derived_uid(product.NAME), product.NAME)
    placeholder = sr.MeasurementsAndQualitativeEvaluations(sr.TrackingIdentifier(identifier="placeholder"))
    outline = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device)),
        codes.FUNDUS_PHOTOGRAPHY,
        [placeholder],
    )
    report = sr.ComprehensiveSR(
        # The first item decides the study, so it must not be a prior.
        evidence=[reference_to(source) for source in (*assessment.sources, *priors)],
        content=outline,
        sop_instance_uid=product.derived_uid(revision.uid, "report"),
        instance_number=1,
        is_complete=True,
        previous_versions=[reference_to(revision.replaces)] if revision.replaces else None,
        **series(assessment, revision, "SR"),
    )
    # The groups go in last, because the constructor would copy and search them all several times.
    measurements = report.ContentSequence[-1]
    algorithm = sr.AlgorithmIdentification(product.NAME, f"{product.VERSION} {assessment.version}")
    measurements.add_new("ContentSequence", "SQ", [*algorithm, *_groups(assessment, revision)])
    # Viewers show the items in order, and a reader wants the impression before hundreds of lesions.
    conclusions = container(codes.QUALITATIVE_EVALUATIONS, _conclusions(assessment, revision))
    report.add_new("ContentSequence", "SQ", [*list(report.ContentSequence)[:-1], conclusions, measurements])
    file_under(assessment.study, report)
    as_encoded(measurements)
    return as_encoded(report)


def _conclusions(assessment: Assessment, revision: Revision) -> Iterator[Dataset]:
    yield coded(codes.OUTCOME, codes.private(assessment.outcome, wording.OUTCOMES[assessment.outcome]))
    for alert in assessment.alerts:
        yield coded(codes.IDENTITY_ALERT, codes.named(alert))
    for paragraph in narrative.impression(assessment):
        yield text(codes.IMPRESSION, paragraph)
    replaces = f", replacing revision {revision.number - 1}" if revision.replaces else ""
    yield text(codes.REVISION, f"{revision.number}{replaces}")
    yield text(codes.COMMENT, wording.DISCLAIMER)


def _groups(assessment: Assessment, revision: Revision) -> Iterator[Dataset]:
    for eye in assessment.eyes:
        yield group(wording.EYES[eye.eye], product.derived_uid(revision.uid, eye.eye), _summary(assessment, eye))
    for photograph in assessment.photographs:
        yield from _photograph(assessment, photograph)
    for item in assessment.set_aside:
        if item.source:
            yield _set_aside(assessment, item, item.source)
    for eye in assessment.eyes:
        yield from _lesions(eye)


def _summary(assessment: Assessment, eye: EyeAssessment) -> Iterator[Dataset]:
    for kind in eye.searched_for:
        if eye.count(kind):
            yield coded(codes.DETECTED, codes.STRUCTURES[kind])
    yield site(codes.EYE, eye.eye)
    status = "gradable" if eye.gradable else "ungradable" if eye.photographs else "no_photograph"
    yield coded(codes.EYE_STATUS, codes.named(status))
    if not eye.gradable:
        return
    for kind in eye.searched_for:
        yield number(codes.COUNTS[kind], eye.count(kind), codes.LESIONS)
    if eye.vertical_cdr is not None:
        yield number(codes.VERTICAL_CDR, round(eye.vertical_cdr, 2), codes.RATIO)
    if eye.prior:
        yield text(codes.PRIOR_STUDY, eye.prior.study.uid)
        if eye.prior.study.taken_at:
            yield day(codes.PRIOR_DATE, eye.prior.study.taken_at)
    if isinstance(eye.comparison, Progression):
        yield from _progression(eye, eye.comparison)
    else:
        yield coded(codes.NOT_COMPARED, codes.named(eye.comparison))
    yield text(codes.COMMENT, narrative.describe_comparison(assessment, eye))


def _progression(eye: EyeAssessment, progression: Progression) -> Iterator[Dataset]:
    yield number(codes.COMPARED_SHARE, round(100 * progression.compared_share), codes.PERCENT)
    for status in _STATUSES:
        yield number(codes.COUNTS[status], eye.count(status), codes.LESIONS)
    if rates := progression.turnover:
        yield number(codes.FORMATION, round(rates.formation, 1), codes.PER_YEAR)
        yield number(codes.DISAPPEARANCE, round(rates.disappearance, 1), codes.PER_YEAR)
        yield number(codes.TURNOVER, round(rates.total, 1), codes.PER_YEAR)
    for name, shift, unit in (
        (codes.EXUDATE_CHANGE, progression.exudate_area, codes.DISC_AREAS),
        (codes.CDR_CHANGE, progression.vertical_cdr, codes.RATIO),
    ):
        if shift:
            yield number(name, round(shift.difference, 3), unit)
            yield coded(name, codes.DIRECTIONS[narrative.direction(shift)])


def _photograph(assessment: Assessment, photograph: Photograph) -> Iterator[Dataset]:
    source, name = photograph.source, narrative.name_of(assessment, photograph.source)
    usable = codes.BELOW_STANDARD if photograph.defects else codes.USABLE
    items = [
        site(codes.EYE, photograph.eye),
        number(codes.QUALITY_SCORE, round(photograph.quality, 2), codes.NO_UNITS),
        coded(codes.IMAGE_QUALITY, usable if photograph.gradable else codes.UNUSABLE),
        *(coded(codes.DEFECT, codes.named(defect)) for defect in photograph.defects),
        *([coded(codes.FIELD, codes.FIELD_CENTRES[photograph.field_centre])] if photograph.field_centre else []),
        text(codes.COMMENT, narrative.describe_photograph(assessment, photograph)),
        image(source),
    ]
    yield group(name, product.derived_uid(source.uid, "photograph"), items)

    def landmark(structure: Code, x: float, y: float, *measures: Dataset) -> Dataset:
        uid, region = product.derived_uid(source.uid, structure.value), point(Spot(source.uid, x, y), source)
        return group(f"{name}: {structure.meaning}", uid, [site(structure, photograph.eye), *measures], region)

    if disc := photograph.disc:
        ratios = [] if disc.vertical_cdr is None else [round(disc.vertical_cdr, 2)]
        yield landmark(codes.OPTIC_DISC, disc.x, disc.y, *(number(codes.VERTICAL_CDR, r, codes.RATIO) for r in ratios))
    if photograph.fovea:
        yield landmark(codes.FOVEA, *photograph.fovea)


def _set_aside(assessment: Assessment, item: SetAside, source: Source) -> Dataset:
    items = [
        coded(codes.NOT_ANALYSED, codes.named(item.problem)),
        text(codes.COMMENT, narrative.describe_set_aside(assessment, item)),
        *([] if item.problem == "not_a_photograph" else [image(source)]),
    ]
    return group(narrative.name_of(assessment, source), product.derived_uid(source.uid, item.problem), items)


def _lesions(eye: EyeAssessment) -> Iterator[Dataset]:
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
    if isinstance(eye.comparison, Progression):
        for spot in eye.comparison.prior_not_assessable:
            items = [finding(codes.RED_LESION), site(codes.RETINA, eye.eye), time_point("Prior")]
            items.append(coded(codes.CHANGE, codes.named("not_assessable")))
            label = f"{wording.EYES[eye.eye]}: prior lesion, not assessable"
            yield group(label, product.derived_uid(spot), items, point(spot, prior[spot.source_uid]))


def _lesion(eye: EyeAssessment, lesion: Finding, visit: str) -> Iterator[Dataset]:
    yield finding(codes.STRUCTURES[lesion.kind])
    yield site(codes.RETINA, eye.eye)
    if lesion.status:
        yield time_point(visit)
        yield coded(codes.CHANGE, codes.named(lesion.status))
    if lesion.first_seen and lesion.status in ("persistent", "resolved"):
        yield day(codes.FIRST_SEEN, lesion.first_seen)
    yield number(codes.SCORE, round(lesion.score, 2), codes.NO_UNITS)
    if lesion.fovea_distance is not None:
        yield number(codes.FOVEA_DISTANCE, round(lesion.fovea_distance, 2), codes.DISC_DIAMETERS)
    if lesion.quadrant:
        yield coded(codes.QUADRANT, codes.QUADRANTS[lesion.quadrant])
