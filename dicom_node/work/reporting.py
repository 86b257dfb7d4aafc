"""The job that turns a quiet study into a revision of its results."""

import logging
import time
from collections.abc import Callable, Iterable
from functools import cache
from io import BytesIO

from pydicom import Dataset
from sqlalchemy.orm import Session

from analysis import Photo, method_version
from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.queries import other_visits, shares_study_uid, studies_sharing_a_uid
from dicom_node.ledger.tables import DocumentRow, RevisionRow, StudyRow
from dicom_node.node import Node
from dicom_node.priors import why_no_search
from dicom_node.store import new_key
from dicom_node.work import delivering
from dicom_node.work.examining import photo_of
from reports import wording
from reports.assess import assess
from reports.assessment import Alert, Assessment, SetAside
from reports.dicom.header import Revision
from reports.documents import documents
from reports.study import Source
from reports.visit import EarlierVisit, Visit

log = logging.getLogger(__name__)

_WAIT_SECONDS = 30  # only a safety net: whoever is waited for calls this job when done


def report_study(node: Node, lease: Lease) -> None:
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, lease.subject)
        earlier, _ = other_visits(session, study, node.settings.dicom.issuer)
        if not_before := _wait_until(session, study, earlier):
            with node.ledger.writing() as writer:
                return jobs.postpone(writer, lease, not_before)
        set_aside, alerts, last = _set_aside(study), _alerts(session, study), _last_revision(study)
        priors = [
            EarlierVisit(Assessment.from_json(row.revisions[-1].assessment), _photos_of(node, row))
            for row in earlier
            if row.revisions
        ]
    photo = _photos_of(node, study)
    photos = {source: photo(source) for source in _examined(study)}
    visit = Visit(study.header, method_version(node.settings.method), photos, set_aside, alerts)
    return _issue(node, lease, assess(visit, why_no_search(study.header) or priors), photo, last)


def give_up_reporting(node: Node, lease: Lease) -> None:
    """Report that the analysis failed, so that the study is not left waiting unseen."""
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, lease.subject)
        failed = [SetAside(row.source, "failed") for row in study.instances if row.state in ("received", "examined")]
        version, last = method_version(node.settings.method), _last_revision(study)
        visit = Visit(study.header, version, {}, [*failed, *_set_aside(study)], _alerts(session, study))
    _issue(node, lease, assess(visit, "failed"), _photos_of(node, study), last)


def _wait_until(session: Session, study: StudyRow, earlier: list[StudyRow]) -> float | None:
    if study.quiet_at > time.time():
        return study.quiet_at
    unexamined = any(instance.state == "received" for instance in study.instances)
    if unexamined or any(jobs.find(session, "report", prior.id) for prior in earlier):
        return time.time() + _WAIT_SECONDS
    return None


def _examined(study: StudyRow) -> dict[Source, str]:
    return {instance.source: instance.key for instance in study.instances if instance.state == "examined"}


def _photos_of(node: Node, study: StudyRow) -> Callable[[Source], Photo]:
    keys = _examined(study)
    return cache(lambda source: photo_of(node, keys[source]))


def _set_aside(study: StudyRow) -> list[SetAside]:
    examined = {source.uid for source in _examined(study)}
    items = {
        (row.uid, row.state): SetAside(row.source, row.state)
        for row in study.instances
        if row.state != "received" and row.state != "examined" and row.state != "duplicate"
        if row.state == "uid_clash" or row.uid not in examined  # otherwise a good copy made up for it
    }
    return [*items.values(), *([SetAside(None, "too_many")] if study.overfull else [])]


def _alerts(session: Session, study: StudyRow) -> list[Alert]:
    alerts: list[Alert] = ["shared_study_uid"] if shares_study_uid(session, study) else []
    if studies_sharing_a_uid(session, study) or any(instance.state == "uid_clash" for instance in study.instances):
        alerts.append("reused_uid")
    return alerts


def _last_revision(study: StudyRow) -> tuple[str, Revision]:
    """The assessment that was last issued, and the revision that would follow it."""
    if not study.revisions:
        return "", Revision()
    last = study.revisions[-1]
    report = next(document for document in last.documents if document.kind == "SR")
    replaces = Source(report.uid, report.sop_class_uid, report.series_uid, study.uid)
    return last.assessment, Revision(last.number + 1, replaces)


def _issue(
    node: Node, lease: Lease, assessment: Assessment, photo: Callable[[Source], Photo], last: tuple[str, Revision]
) -> None:
    """Store and queue a revision, unless it would say just what the last one did.

    Nothing is sent before the commit, and what is sent is the stored file, so a crash at any
    point leaves the archive with one whole set of objects.
    """
    (issued, revision), record = last, assessment.to_json()
    rows = _store(node, documents(assessment, photo, revision)) if record != issued else []
    with node.ledger.writing() as session:
        jobs.finish(session, lease)
        study = session.get_one(StudyRow, lease.subject)
        if rows:
            session.add(
                RevisionRow(
                    study_id=study.id,
                    number=revision.number,
                    created_at=time.time(),
                    status="preliminary",
                    outcome=assessment.outcome,
                    headline=wording.headline(assessment),
                    assessment=record,
                    documents=rows,
                )
            )
            delivering.queue(session, rows)
        # A later visit may be waiting for this one, or may have arrived and been reported first.
        for later in other_visits(session, study, node.settings.dicom.issuer)[1]:
            if rows or jobs.find(session, "report", later.id):
                jobs.schedule(session, "report", later.id, later.quiet_at)
    if rows:
        log.info("Study %d, revision %d: %s", study.id, revision.number, assessment.outcome)


def _store(node: Node, results: Iterable[Dataset]) -> list[DocumentRow]:
    rows: list[DocumentRow] = []
    try:
        for result in results:
            key, content = new_key(), BytesIO()
            result.save_as(content, enforce_file_format=True)
            node.store.write(node.store.result(key), content.getvalue())
            uids = {"uid": result.SOPInstanceUID, "series_uid": result.SeriesInstanceUID}
            rows.append(DocumentRow(kind=result.Modality, sop_class_uid=result.SOPClassUID, key=key, **uids))
    except Exception:  # on a full disk, each retry would otherwise take more of it
        for row in rows:
            node.store.result(row.key).unlink()
        raise
    return rows
