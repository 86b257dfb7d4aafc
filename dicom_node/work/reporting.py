"""The job that assesses a quiet study, and makes that its next revision if there is something new to say."""

import logging
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis import method_version
from assessment import Alert, Assessment, EarlierVisit, SetAside, Source, Thresholds, Visit, assess, why_no_search
from dicom_node.ledger import jobs, prior_search
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.queries import earlier_visits, shares_study_uid, studies_sharing_a_uid
from dicom_node.ledger.tables import InstanceRow, StudyRow
from dicom_node.node import Node
from dicom_node.work import revisions

log = logging.getLogger(__name__)

_WAIT_SECONDS = 30  # only a safety net: whoever is waited for calls this job when done


def report_study(node: Node, lease: Lease) -> None:
    settings = node.settings
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, lease.subject)
        earlier = [] if study.fetched else earlier_visits(session, study, settings.dicom.issuer)
        if not_before := _wait_until(session, study, earlier, settings.pacs.prior_wait_seconds):
            with node.ledger.writing() as writer:
                return jobs.postpone(writer, lease, not_before)
        set_aside, alerts = _set_aside(study), _alerts(session, study)
        photo = revisions.photo_finder(node, session, study)
        spare_core = not jobs.any_waiting(session)
        held = (revisions.standing(row) for row in earlier if not row.lacks_pixels)
        priors = [EarlierVisit(assessment, photo) for assessment in held if assessment]
    photos = {
        row.source: photo(row.source) for row in study.instances if row.state == "examined" and not row.removed_at
    }
    visit = Visit(study.header, method_version(settings.method), photos, set_aside, alerts)
    thresholds = Thresholds(**settings.thresholds.chosen())
    usable = why_no_search(study.header) or priors
    return _settle(node, lease, assess(visit, usable, thresholds, study.prior_search, spare_core=spare_core))


def give_up_reporting(node: Node, lease: Lease) -> None:
    """Report that the analysis failed, so that the study is not left waiting unseen."""
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, lease.subject)
        failed = [SetAside(row.source, "failed") for row in study.instances if row.state in ("received", "examined")]
        version = method_version(node.settings.method)
        visit = Visit(study.header, version, {}, [*failed, *_set_aside(study)], _alerts(session, study))
    _settle(node, lease, assess(visit, "failed"))


def _wait_until(session: Session, study: StudyRow, earlier: list[StudyRow], prior_wait: float) -> float | None:
    now = time.time()
    if study.quiet_at > now:
        return study.quiet_at
    if study.prior_search == "prior_pending":
        if study.search_began_at + prior_wait > now:
            return study.search_began_at + prior_wait
        if prior_search.awaits_worker(session, study):
            return now + jobs.RING_AGAIN_SECONDS
    unexamined = any(instance.state == "received" for instance in study.instances)
    if unexamined or any(jobs.find(session, "report", prior.id) for prior in earlier):
        return now + _WAIT_SECONDS
    return None


def _set_aside(study: StudyRow) -> list[SetAside]:
    examined = {row.uid for row in study.instances if row.state == "examined"}
    items = {
        (row.uid, row.state): SetAside(row.source, row.state)
        for row in study.instances
        if row.state != "received" and row.state != "examined" and row.state != "duplicate" and row.state != "withdrawn"
        if row.state == "uid_clash" or row.uid not in examined  # otherwise a good copy made up for it
    }
    removed = (SetAside(row.source, "unreadable") for row in study.instances if row.is_lacking)
    return [*items.values(), *removed, *([SetAside(None, "too_many")] if study.overfull else [])]


def _alerts(session: Session, study: StudyRow) -> list[Alert]:
    alerts: list[Alert] = ["shared_study_uid"] if shares_study_uid(session, study) else []
    if studies_sharing_a_uid(session, study) or any(instance.state == "uid_clash" for instance in study.instances):
        alerts.append("reused_uid")
    return alerts


def _settle(node: Node, lease: Lease, assessment: Assessment) -> None:
    with node.ledger.writing() as session:
        if not jobs.finish(session, lease):
            return  # a photograph came or was withdrawn meanwhile, so this is already out of date
        study = session.get_one(StudyRow, lease.subject)
        if study.fetched:
            record = assessment.to_json()
            changed, study.baseline = record != study.baseline, record
            revisions.tell_later_visits(session, study, changed)
        elif _is_news(session, study, assessment):
            row = revisions.append(session, study, assessment)
            log.info("Reported", extra={"study": study.id, "revision": row.number, "outcome": row.outcome})
        else:
            revisions.tell_later_visits(session, study, changed=False)


def _is_news(session: Session, study: StudyRow, assessment: Assessment) -> bool:
    last = revisions.machine_revision(study)
    if last is None:
        return not study.revisions or bool(_photographs(assessment))  # all may have been withdrawn
    if last is study.revisions[-1]:
        return assessment.to_json() != last.assessment
    return _has_new_evidence(session, assessment, Assessment.from_json(last.assessment))


def _has_new_evidence(session: Session, fresh: Assessment, read: Assessment) -> bool:
    """Whether to reopen a signed study. Other models or thresholds are no reason to."""
    analysed = [{photograph.source for photograph in each.photographs} for each in (fresh, read)]
    if _photographs(fresh) != _photographs(read) or analysed[0] - analysed[1] or set(fresh.alerts) - set(read.alerts):
        return True
    used = {eye.eye: eye.prior for eye in read.eyes if eye.prior}
    for eye in fresh.eyes:
        now, then = eye.prior, used.get(eye.eye)
        if now and not then:
            return True
        if now and then and now.study.taken_at and then.study.taken_at and now.study.taken_at > then.study.taken_at:
            return True
    sources = [source for prior in used.values() for source in prior.sources]
    withdrawn = select(InstanceRow.source).where(InstanceRow.state == "withdrawn")
    return any(s in sources for s in session.scalars(withdrawn.where(InstanceRow.uid.in_([s.uid for s in sources]))))


def _photographs(assessment: Assessment) -> set[Source | None]:
    unusable = {item.source for item in assessment.set_aside if item.problem != "not_a_photograph"}
    return {photograph.source for photograph in assessment.photographs} | unusable
