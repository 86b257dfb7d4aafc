"""Giving each lesion one identity, within a visit and from one visit to the next."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from scipy.spatial.distance import cdist

from analysis import RED_LESIONS, Change, Comparison, Lesion, Mosaic, Place, Turnover, lesion_views, position_lesion
from assessment.record import EyeAssessment, Finding, Spot
from assessment.uids import derived_uid
from assessment.visit import Photos

_SAME_LESION = 0.008  # of the field's diameter: about 100 µm at 45 degrees
_VOUCHED = "accepted", "added"


@dataclass(frozen=True)
class Followed:
    present: tuple[Finding, ...]
    resolved: tuple[Finding, ...]
    rejected: tuple[Finding, ...]
    """Marks that are unchanged since a reader rejected them."""
    prior_not_assessable: tuple[Spot, ...]


def find_lesions(photos: Photos, seen_at: datetime | None, mosaic: Mosaic | None = None) -> tuple[Finding, ...]:
    """One eye's lesions at one visit, each once and with a new identity."""
    findings, copies = [], defaultdict(list)
    for photo in photos.values():
        copies[photo.landmarks.digest].append(photo)
    for lesion, places in lesion_views(list(photos.values()), mosaic) if photos else ():
        everywhere = [Place(copy, p.x, p.y) for p in places for copy in copies[p.photo.landmarks.digest]]
        views, distance = tuple(dict.fromkeys(_spots([*places, *everywhere], photos))), lesion.fovea_distance
        uid = derived_uid(lesion.kind, seen_at, views[0])
        findings.append(Finding(uid, lesion.kind, lesion.score, views, lesion.quadrant, distance, first_seen=seen_at))
    return tuple(findings)


def follow(
    comparison: Comparison,
    priors: Photos,
    currents: Photos,
    prior_eye: EyeAssessment,
    findings_now: Sequence[Finding],
    dates: tuple[datetime | None, datetime | None],
) -> Followed:
    """Give today's findings their status, and the identity that they had at the prior visit.

    What a reader added to the prior cannot be new, and what they rejected cannot have resolved.
    """
    changes = comparison.changes
    findings_before = [f for f in (*prior_eye.findings, *prior_eye.rejected) if f.status != "resolved"]
    places = [(Place(change.photo, change.x, change.y), change.counterpart, *change.sightings) for change in changes]
    before, now = ([_spots(own, visit) for own in places] for visit in (priors, currents))
    was = _pair([() if c.kind == "new" else s for c, s in zip(changes, before, strict=True)], findings_before, priors)
    taken = set(was.values())
    vouched = [f if f.verdict in _VOUCHED and n not in taken else None for n, f in enumerate(findings_before)]
    was |= _pair([s if c.kind == "new" else () for c, s in zip(changes, before, strict=True)], vouched, priors)
    is_now = _pair(
        [() if c.kind == "resolved" else s for c, s in zip(changes, now, strict=True)], findings_now, currents
    )

    present, resolved = list(findings_now), []
    for index, change in enumerate(changes):
        earlier = findings_before[was[index]] if index in was else None
        today = findings_now[is_now[index]] if index in is_now else None
        finding = _changed(change, earlier, today, before[index], now[index], dates)
        if change.kind == "resolved":
            resolved.append(finding)
        elif today:
            present[is_now[index]] = finding
        else:  # only seeing both visits together revealed it
            present.append(finding)
    # A red lesion that the comparison did not settle must not pass for an old one.
    present = [replace(f, status="not_assessable") if f.kind in RED_LESIONS and not f.status else f for f in present]
    return Followed(
        present=tuple(finding for finding in present if finding.verdict != "rejected"),
        resolved=tuple(finding for finding in resolved if finding.verdict != "rejected"),
        rejected=tuple(finding for finding in present if finding.verdict == "rejected"),
        prior_not_assessable=_unsettled(comparison, priors, findings_before, set(was.values())),
    )


def positioned(finding: Finding, eye: EyeAssessment) -> Finding:
    """With its quadrant and distance from the fovea, from the first of its photographs that shows the fovea."""
    if finding.fovea_distance is not None:
        return finding
    with_fovea = {item.source.uid: item for item in eye.photographs if item.fovea}
    for spot in finding.views:
        if item := with_fovea.get(spot.source_uid):
            lesion = Lesion(finding.kind, spot.x, spot.y, finding.score, 0, ())
            lesion = position_lesion(lesion, item.fovea, item.disc, eye.eye, item.frame)
            return replace(finding, quadrant=lesion.quadrant, fovea_distance=lesion.fovea_distance)
    return finding


def with_rates(eye: EyeAssessment) -> EyeAssessment:
    """With the yearly rates of its findings as they now stand."""
    before = eye.prior.study.taken_at if eye.prior else None
    if not eye.progression or not before or not eye.taken_at:
        return eye
    rates = Turnover.of(eye.count("new"), eye.count("resolved"), eye.taken_at - before)
    return replace(eye, comparison=replace(eye.progression, turnover=rates))


def _unsettled(
    comparison: Comparison, priors: Photos, findings: Sequence[Finding], followed: set[int]
) -> tuple[Spot, ...]:
    """The prior's red lesions of which nothing can be said today."""
    spots = _spots(comparison.not_assessable, priors)
    rejected = _pair([(spot,) for spot in spots], [f if f.verdict == "rejected" else None for f in findings], priors)
    lost = (f for n, f in enumerate(findings) if n not in followed and f.verdict == "added" and f.kind in RED_LESIONS)
    uids = {source.uid for source in priors}
    standing = (spot for index, spot in enumerate(spots) if index not in rejected)
    return *standing, *(finding.views[0] for finding in lost if finding.views[0].source_uid in uids)


def _changed(
    change: Change,
    earlier: Finding | None,
    today: Finding | None,
    before: tuple[Spot, ...],
    now: tuple[Spot, ...],
    dates: tuple[datetime | None, datetime | None],
) -> Finding:
    is_new = change.kind == "new" and not earlier
    first_seen = earlier.first_seen if earlier else dates[is_new]
    known = today or earlier or Finding(derived_uid(first_seen, now[0]), change.lesion_kind, change.score, now)
    return replace(
        known,
        tracking_uid=(earlier or known).tracking_uid,
        score=known.score if today else change.score,
        views=tuple(dict.fromkeys(now + (today.views if today else ()))),
        status="persistent" if change.kind == "new" and earlier else change.kind,
        in_prior=before[0],
        first_seen=first_seen,
        outline=change.outline if is_new or not today else (),
        verdict="rejected" if earlier and earlier.verdict == "rejected" else None,
    )


def _spots(places: Iterable[Place], photos: Photos) -> tuple[Spot, ...]:
    """Those of the places that lie in these photographs."""
    uids = {photo: source.uid for source, photo in photos.items()}
    return tuple(Spot(uids[p.photo], round(p.x, 2), round(p.y, 2)) for p in places if p.photo in uids)


def _pair(sightings: Sequence[Sequence[Spot]], findings: Sequence[Finding | None], photos: Photos) -> dict[int, int]:
    """Which red finding each set of sightings is: one to one, the nearest first."""
    ours = _by_photograph(sightings)
    theirs = _by_photograph([f.views if f and f.kind in RED_LESIONS else () for f in findings])
    near = []
    for source, photo in photos.items():
        if ours[source.uid] and theirs[source.uid]:
            (rows, here), (columns, there) = zip(*ours[source.uid], strict=True), zip(*theirs[source.uid], strict=True)
            distances = cdist(here, there) / photo.frame.diameter
            near += [(distances[i, j], rows[i], columns[j]) for i, j in np.argwhere(distances < _SAME_LESION)]
    pairs: dict[int, int] = {}
    taken = set()
    for _, row, column in sorted(near):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs


def _by_photograph(groups: Sequence[Sequence[Spot]]) -> dict[str, list[tuple[int, tuple[float, float]]]]:
    points = defaultdict(list)
    for index, spots in enumerate(groups):
        for spot in spots:
            points[spot.source_uid].append((index, (spot.x, spot.y)))
    return points
