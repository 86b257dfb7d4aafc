"""Assessing examined photographs with no service around them."""

from datetime import datetime

from pydicom.uid import OphthalmicPhotography8BitImageStorage

from reports.assess import assess
from reports.product import new_uid
from reports.study import Source
from reports.visit import EarlierVisit, Visit
from tests.support import visits


def assessed(*labelled, date="2025-03-10", earlier=(), sop_class=OphthalmicPhotography8BitImageStorage, set_aside=()):
    """The visit of (header's eye, photo) pairs, ready to serve as a prior too."""
    study = visits.study(date.replace("-", ""), taken_at=datetime.fromisoformat(date))
    series = new_uid()
    photos = {Source(new_uid(), str(sop_class), series, study.uid, eye): photo for eye, photo in labelled}
    visit = Visit(study, labelled[0][1].version, photos, set_aside)
    return EarlierVisit(assess(visit, earlier), photos.__getitem__)
