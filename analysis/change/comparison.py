"""Compare one eye's photographs of two visits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from analysis.change.blobness import blob_map, changed_blobs
from analysis.change.classifiers import BOTH, CLASSIFIERS, FIRST_ONLY, SECOND_ONLY, Classifier
from analysis.change.detections import Detection, merge_detections, place_of, views_of
from analysis.change.dust import is_dust
from analysis.change.findings import Change, ChangeKind, Comparison, Place
from analysis.change.measurements import cdr_shift, compared_share, exudate_shift
from analysis.change.plainness import Plainness, graininess, plainness
from analysis.findings import RED_LESIONS, Photo
from analysis.registration.mismatch import Aim, NoMatch, explain_mismatch
from analysis.registration.mosaic import Links, Mosaic, View, best_first

_LEAST_CANDIDATE_SCORE = 0.05
_LEAST_DETECTOR_SCORE = 0.1  # stands in where only the blobness measure saw something
_LEAST_COMPARED_SHARE = 0.02
_LARGEST_MICROANEURYSM = 6.25  # a radius in working pixels: 125 µm across, as in the ETDRS


@dataclass(frozen=True)
class _Site:
    """One place of retina that may hold a red lesion, and each visit's clear views of it."""

    spots: list[Detection]
    before: list[View]
    after: list[View]

    @property
    def reported(self) -> bool:
        return self.spots[0].reported

    @property
    def radius(self) -> float:
        return self.spots[0].radius

    def plainness(self, is_new: bool, grain_of: Callable[[Photo], float]) -> Plainness:
        shown, lacking = (self.after, self.before) if is_new else (self.before, self.after)
        return plainness(shown, lacking, self.radius, grain_of)


def compare(priors: Sequence[Photo], currents: Sequence[Photo], links: Links | None = None) -> Comparison:
    """What changed in one eye. Raises NoMatch unless both visits are shown to be of that eye."""
    _check(priors, currents)
    classifier = CLASSIFIERS[currents[0].method]
    before, after = (best_first(photo for photo in visit if photo.gradable) for visit in (priors, currents))
    mosaic = Mosaic([*before, *after], links)
    groups = {mosaic.placement(p).group for p in before} & {mosaic.placement(p).group for p in after}
    if not groups:
        raise explain_mismatch(list(map(Aim.of, before)), list(map(Aim.of, after)))
    share = compared_share(mosaic, before, after)
    if share < _LEAST_COMPARED_SHARE:
        raise NoMatch("poor_quality")
    unplaced = tuple(p for p in (*priors, *currents) if not p.gradable or mosaic.placement(p).group not in groups)
    stranded = [spot.place for photo in best_first(unplaced) for spot in _red_spots(photo) if spot.reported]
    before, after = ([photo for photo in visit if photo not in unplaced] for visit in (before, after))

    changes, candidates, unsettled = _judge(mosaic, classifier, before, after)
    return Comparison(
        changes=tuple(changes),
        candidates=tuple(candidates),
        not_assessable=(*unsettled, *stranded),
        compared_share=share,
        unplaced=unplaced,
        exudate_area=exudate_shift(mosaic, before, after),
        vertical_cdr=cdr_shift(before, after),
    )


def _check(priors: Sequence[Photo], currents: Sequence[Photo]) -> None:
    for name, visit in ("priors", priors), ("currents", currents):
        if not isinstance(visit, Sequence) or not all(isinstance(photo, Photo) for photo in visit):
            raise TypeError(f"{name} must be a list of examined photographs, as `examine` returns them")
        if not visit:
            raise ValueError(f"{name} is empty: each visit needs at least one photograph")
    versions = sorted({(photo.method, photo.version) for photo in (*priors, *currents)})
    if len(versions) > 1:
        raise ValueError(f"photographs examined by different models cannot be compared: {versions}; examine them again")


def _red_spots(photo: Photo) -> list[Detection]:
    reported = set(photo.lesions)
    lesions = dict.fromkeys(photo.lesions + photo.candidates)
    return [Detection(photo, lesion, lesion in reported) for lesion in lesions if lesion.kind in RED_LESIONS]


def _find_sites(mosaic: Mosaic, most_blobs: int, before: list[Photo], after: list[Photo]) -> list[_Site]:
    leading = mosaic.leading(before), mosaic.leading(after)
    maps = {photo: blob_map(photo) for photo in {*leading[0], *leading[1]}}
    # What further retakes only suspect would be judged in the leading photographs, which do not.
    spots = [spot for photo in (*before, *after) for spot in _red_spots(photo) if spot.reported or photo in maps]
    for visit, others in leading, leading[::-1]:
        spots += [blob for photo in visit for blob in changed_blobs(mosaic, maps, photo, others, most_blobs)]
    groups = merge_detections(mosaic, spots)
    views = (views_of(mosaic, [group[0] for group in groups], visit, clear=True) for visit in (before, after))
    return list(map(_Site, groups, *views, strict=True))


def _judge(
    mosaic: Mosaic, classifier: Classifier, before: list[Photo], after: list[Photo]
) -> tuple[list[Change], list[Change], list[Place]]:
    """The changes, the candidates, and the reported lesions about which nothing can be said."""
    everywhere = _find_sites(mosaic, classifier.most_blobs, before, after)
    unsettled = [site for site in everywhere if site.reported and not (site.before and site.after)]
    sites = [site for site in everywhere if site.before and site.after]
    odds = classifier.weigh([s.before for s in sites], [s.after for s in sites], [s.radius for s in sites])
    photos = best_first([*before, *after])
    grain_of = cache(graininess)
    changes, candidates = [], []
    for site, chances in zip(sites, odds, strict=True):
        lead = float(chances[SECOND_ONLY] - chances[FIRST_ONLY])
        kind: ChangeKind = "new" if lead > 0 else "resolved"
        shown = after if lead > 0 else before
        detected = max([_LEAST_DETECTOR_SCORE, *(spot.lesion.score for spot in site.spots if spot.photo in shown)])
        score = abs(lead) * detected**classifier.detector_weight
        if classifier.needs_plainness and score >= _LEAST_CANDIDATE_SCORE:
            score *= prod(site.plainness(lead > 0, grain_of))
        if score >= _LEAST_CANDIDATE_SCORE and not is_dust(mosaic, _spot_in(site, shown), photos):
            candidates.append(_change(site, kind, score, shown))
            if score >= classifier.threshold:
                changes.append(candidates[-1])
                continue
        if site.reported and chances[BOTH] >= abs(lead) and not _is_one_sided(site, before, after, grain_of):
            changes.append(_change(site, "persistent", float(chances[BOTH]), after))
        elif site.reported:
            unsettled.append(site)
    return changes, candidates, [_spot_in(site, after).place for site in unsettled]


def _is_one_sided(site: _Site, before: list[Photo], after: list[Photo], grain_of: Callable[[Photo], float]) -> bool:
    """Whether one visit plainly lacks the lesion or is too blurred there. Then no change does not mean persistent."""
    seen_before, seen_after = (any(spot.photo in visit for spot in site.spots) for visit in (before, after))
    if seen_before == seen_after:
        return False
    difference, legibility = site.plainness(seen_after, grain_of)
    return difference >= 1 or legibility < 1


def _spot_in(site: _Site, visit: list[Photo]) -> Detection:
    """The site's surest spot at one visit, or failing that at the other."""
    return next((spot for spot in site.spots if spot.photo in visit), site.spots[0])


def _change(site: _Site, kind: ChangeKind, score: float, visit: list[Photo]) -> Change:
    """A change placed in a photograph of `visit`."""
    own, other = (site.before, site.after) if kind == "resolved" else (site.after, site.before)
    spot = _spot_in(site, visit)
    place, outline = spot.place, spot.lesion.outline
    if spot.photo not in visit:  # only the other visit's detector saw it
        view, frame = own[0], own[0].photo.frame
        carried = (spot.photo.frame.to_working(outline) - spot.point) @ view.linear.T + view.point
        corners = np.clip(frame.to_photograph(carried), 0, (frame.width - 1, frame.height - 1))
        place, outline = place_of(view), tuple(map(tuple, corners.round(2).tolist()))
    sightings = tuple(map(place_of, site.before + site.after))
    # What no photograph lists is named by its size, since a haemorrhage would raise the grade.
    named = spot.lesion.kind if site.reported or spot.radius > _LARGEST_MICROANEURYSM else "microaneurysm"
    return Change(kind, named, score, place.photo, place.x, place.y, outline, place_of(other[0]), sightings)
