"""The job that finds priors in the PACS and fetches them.

It goes back through the patient's visits until each photographed eye has a gradable one. One job
serves all studies, a step at a time, so an outage costs one attempt and not one per study.
"""

import logging
import time
from dataclasses import replace
from datetime import datetime
from typing import Literal

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from assessment import Eye, Study, is_same_patient
from dicom_node.errors import Refused, Unreachable
from dicom_node.intake.admission import admit_prior
from dicom_node.intake.header import BadObject, read_header
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.queries import earlier_visits
from dicom_node.ledger.tables import FetchRow, PriorSearch, StudyRow
from dicom_node.node import Node
from dicom_node.pacs import catalogue, dimse, routes, web
from dicom_node.pacs.catalogue import Listed
from dicom_node.store import new_key
from dicom_node.work import revisions

log = logging.getLogger(__name__)

GIVE_UP_SECONDS = 7 * 86_400
_LONGEST_OUTAGE_WAIT, _LONGEST_REFUSAL_WAIT = 30, 900
_EXAMINATION_WAIT = 30  # only a safety net: the prior resumes the search once it is examined
_MOVE_SECONDS = 900
_TURN_SECONDS = 10  # before other jobs have theirs


def search(node: Node, lease: Lease) -> None:
    until = time.monotonic() + _TURN_SECONDS
    while time.monotonic() < until and (study := _take_next(node)):
        _take_step(node, study)
    with node.ledger.writing() as session:
        jobs.continue_at(session, lease, session.scalar(select(func.min(StudyRow.search_due_at))))


def _take_next(node: Node) -> StudyRow | None:
    due = select(StudyRow).where(StudyRow.search_due_at <= time.time())
    with node.ledger.writing() as session:
        study = session.scalar(due.order_by(StudyRow.search_failures, StudyRow.search_due_at).limit(1))
        if study:
            study.search_due_at = time.time() + jobs.LEASE_SECONDS  # should this worker die, the others go first
            if study.prior_search == "prior_pending":  # its report's patience is for the PACS, not for our backlog
                study.search_began_at = time.time()
        return study


def _take_step(node: Node, study: StudyRow) -> None:
    if node.settings.pacs.priors == "off":
        return _record(node, study, "no_prior_held", None)
    failure: PriorSearch = "query_failed"
    try:
        with routes.finding(node.settings) as find:
            in_pacs, is_doubtful = _earlier_in_pacs(node, study, catalogue.studies(find, study.patient_id))
            step = _next_step(node, study, in_pacs)
            listed = catalogue.photographs(find, step.uid) if isinstance(step, Study) else []
        failure = "retrieve_failed"
        if isinstance(step, Study):
            _fetch(node, study, step, listed)
    except Exception as error:  # whatever it is, the report must not wait for it, nor the other searches
        named = isinstance(error, Unreachable | Refused | BadObject | OSError)
        message = str(error) if named else type(error).__name__
        log.warning("No prior yet: %s", message, extra={"study": study.id}, exc_info=not named)
        longest = _LONGEST_OUTAGE_WAIT if isinstance(error, Unreachable) else _LONGEST_REFUSAL_WAIT
        expired = time.time() - study.search_began_at > GIVE_UP_SECONDS
        _record(node, study, failure, None if expired else jobs.back_off(study.search_failures, longest), message)
        if isinstance(error, Unreachable):
            raise
        return None
    if step == "over":
        return _record(node, study, "issuer_unknown" if is_doubtful else "no_prior_found", None)
    waiting = step == "wait" or _next_step(node, study, in_pacs) == "wait"
    return _record(node, study, "prior_pending", _EXAMINATION_WAIT if waiting else 0)


def _earlier_in_pacs(node: Node, study: StudyRow, listed: list[Study]) -> tuple[list[Study], bool]:
    """The patient's earlier studies, and whether another would be theirs if its issuer were the site's.

    What an answer leaves out is settled by the objects' own headers, once they are here.
    """
    site, earlier, is_doubtful = node.settings.dicom.issuer, [], False
    for other in listed:
        if other.uid == study.uid or (other.taken_at and study.taken_at and other.taken_at >= study.taken_at):
            continue
        if is_same_patient(study.patient, replace(other.patient, issuer=other.patient.issuer or study.issuer), site):
            earlier.append(other)
        elif not site and is_same_patient(study.patient, other.patient, other.patient.issuer):
            log.warning("The PACS lists this ID under an issuer: is dicom.issuer set?", extra={"study": study.id})
            is_doubtful = True
    return earlier, is_doubtful


def _next_step(node: Node, study: StudyRow, in_pacs: list[Study]) -> Study | Literal["wait", "over"]:
    """The study to fetch next, unless one must be examined first or none is needed."""
    with node.ledger.reading() as session:
        held = earlier_visits(session, study, node.settings.dicom.issuer)
        whole = {row.uid for row in held if not row.fetched and not row.lacks_pixels}
        whole |= set(session.scalars(select(FetchRow.uid).where(FetchRow.study_id == study.id, FetchRow.done)))
        missing = {other.uid: other for other in in_pacs if other.uid not in whole}
        visits: list[Study | StudyRow] = [*missing.values(), *(row for row in held if row.uid not in missing)]
        wanting = _eyes(session.get_one(StudyRow, study.id))
        for visit in sorted(visits, key=lambda visit: visit.taken_at or datetime.min, reverse=True):
            if not wanting:
                break
            if isinstance(visit, Study):
                return visit
            if jobs.find(session, "report", visit.id):
                return "wait"
            if not visit.lacks_pixels and (assessment := revisions.standing(visit)):
                wanting -= {eye.eye for eye in assessment.eyes if eye.gradable}
    return "over"


def _eyes(study: StudyRow) -> set[Eye | None]:
    eyes = {row.source.eye for row in study.instances if row.is_photograph}
    return {"L", "R"} if None in eyes else eyes


def _fetch(node: Node, study: StudyRow, prior: Study, listed: list[Listed]) -> None:
    route, this = node.settings.pacs.priors, (FetchRow.study_id == study.id, FetchRow.uid == prior.uid)

    def note(**values: object) -> None:
        with node.ledger.writing() as session:
            session.execute(update(FetchRow).where(*this).values(**values))

    def keep(content: bytes) -> None:
        node.require_room()
        draft = node.store.incoming / new_key()
        try:
            draft.write_bytes(content)
            admit_prior(node, draft, read_header(draft), study.id)
        finally:
            draft.unlink(missing_ok=True)

    with node.ledger.writing() as session:
        session.execute(delete(FetchRow).where(*this))
        expected = time.time() + _MOVE_SECONDS if route == "move" else 0
        session.add(FetchRow(study_id=study.id, uid=prior.uid, issuer=prior.patient.issuer, moving_until=expected))
        held = _held_uids(session, node, study, prior)
    listed = [item for item in listed if item.uid not in held]
    try:
        if listed and route == "move":
            dimse.move(node.settings, listed)
        elif listed:
            (web if route == "dicomweb" else dimse).get(node.settings, listed, keep)
    except Refused:  # after silence, on the other hand, the objects may still come
        note(moving_until=0)
        raise
    with node.ledger.reading() as session:
        arrivals = session.scalars(select(FetchRow.arrivals).where(*this)).one()
    note(moving_until=0, done=arrivals >= len(listed))
    if arrivals < len(listed):
        raise Refused(f"the PACS lists {len(listed)} photographs of a prior, but {arrivals} arrived")


def _held_uids(session: Session, node: Node, study: StudyRow, prior: Study) -> set[str]:
    visits = (row for row in earlier_visits(session, study, node.settings.dicom.issuer) if row.uid == prior.uid)
    return {row.uid for visit in visits for row in visit.instances if not row.removed_at}


def _record(node: Node, before: StudyRow, state: PriorSearch, wait: float | None, error: str | None = None) -> None:
    with node.ledger.writing() as session:
        study = session.get_one(StudyRow, before.id)
        if study.search_due_at != before.search_due_at and not error:
            return  # resumed meanwhile, so the next step is due at once
        # A failed query adds nothing to a report that already says that the PACS has not answered.
        if (
            state != study.prior_search
            and state != "prior_pending"
            and not (state == "query_failed" and study.revisions)
        ):
            jobs.schedule(session, "report", study.id, study.quiet_at)
        study.prior_search, study.search_error = state, error
        study.search_failures += bool(error)
        study.search_due_at = None if wait is None else time.time() + wait
        if wait is None:
            session.execute(delete(FetchRow).where(FetchRow.study_id == study.id))
