"""What an assessment is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from analysis import Links, Photo
from assessment.record import Alert, Assessment, SetAside
from assessment.study import Source, Study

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
    links: Links = field(default_factory=Links, compare=False, repr=False)
    """Shared by every step, so that no pair of photographs is registered twice."""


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
