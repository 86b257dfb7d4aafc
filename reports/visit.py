"""What an assessment is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from analysis.findings import Photo
from reports.assessment import Alert, Assessment, SetAside
from reports.study import Source, Study

Photos = Mapping[Source, Photo]
PhotoOf = Callable[[Source], Photo]


@dataclass(frozen=True)
class Visit:
    study: Study
    version: str
    photos: Photos
    set_aside: Sequence[SetAside] = ()
    alerts: Sequence[Alert] = ()
    """Doubts about identity that arose on receipt."""


@dataclass(frozen=True)
class EarlierVisit:
    """A visit that the caller has established to be the same patient's, and earlier."""

    assessment: Assessment
    photo_of: PhotoOf
    """Gives a photograph as today's models see it. Called only for those that are compared."""


def photo_finder(current: PhotoOf, earlier: Sequence[EarlierVisit] | str) -> PhotoOf:
    """Finds a photograph of this visit or of an earlier one."""
    visits = () if isinstance(earlier, str) else earlier
    finders = {item.source: visit.photo_of for visit in visits for item in visit.assessment.photographs}
    return lambda source: finders.get(source, current)(source)
