"""The state of each study's search for priors in the PACS."""

import time

from sqlalchemy.orm import Session

from assessment import why_no_search
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import StudyRow
from dicom_node.settings import Settings


def begin(session: Session, study: StudyRow, settings: Settings) -> None:
    if settings.pacs.priors != "off" and not why_no_search(study.header):
        study.prior_search, study.search_began_at, study.search_failures = "prior_pending", time.time(), 0
        resume(session, study)


def resume(session: Session, study: StudyRow) -> None:
    study.search_due_at = time.time()
    jobs.call(session, "search", 0)


def awaits_worker(session: Session, study: StudyRow) -> bool:
    """Whether its next step is held up by the node's own backlog, and not by the PACS."""
    job = jobs.find(session, "search", 0)
    return bool(job and not job.error and study.search_due_at and study.search_due_at <= time.time())
