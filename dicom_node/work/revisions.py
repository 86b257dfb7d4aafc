"""A study's revisions: the machine's, a reader's, and a withdrawal."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import takewhile

from sqlalchemy.orm import Session

from analysis import Photo
from assessment import Assessment, SetAside, Source, Visit, Withdrawal, assess, corrections, new_uid
from dicom_node.ledger import jobs, outbox, prior_search, worklist
from dicom_node.ledger.queries import earlier_visits, same_id_later, studies_sharing_a_uid
from dicom_node.ledger.tables import InstanceRow, RevisionRow, StudyRow
from dicom_node.node import Node
from dicom_node.work.examining import photo_of
from reports import Revision, wording


def append(session: Session, study: StudyRow, assessment: Assessment) -> RevisionRow:
    """Add the next revision. A job then makes its documents and queues them."""
    number = len(study.revisions) + 1
    row = RevisionRow(
        number=number,
        uid=new_uid(),
        created_at=time.time(),
        status=Revision(number, signed_before=_signed_number(study.revisions)).status(assessment),
        outcome=assessment.outcome,
        headline=wording.headline(assessment),
        rank=assessment.rank,
        new_lesions=assessment.count("new"),
        failed=assessment.failed,
        identity_in_doubt=assessment.identity_in_doubt,
        assessment=assessment.to_json(),
    )
    study.revisions.append(row)
    session.flush()
    jobs.schedule(session, "publish", study.id)
    tell_later_visits(session, study, changed=True)
    worklist.refresh(session, study)
    return row


def withdraw(session: Session, study: StudyRow, instances: Sequence[InstanceRow], withdrawal: Withdrawal) -> None:
    """Take back all that was said of the study. Its other photographs, if any, are then reported anew."""
    for other in studies_sharing_a_uid(session, study):  # their doubt may be settled
        jobs.schedule(session, "report", other)
    for instance in instances:
        instance.state = "withdrawn"
    for delivery in [row for row in study.deliveries if row.instance in instances and not row.delivered_at]:
        outbox.cancel(session, delivery)
    if study.revisions:
        last = Assessment.from_json(study.revisions[-1].assessment)
    else:
        unread = [SetAside(row.source, "failed") for row in study.instances]
        last = assess(Visit(study.header, "", {}, unread), "failed")
    append(session, study, corrections.withdraw(last, withdrawal))
    jobs.schedule(session, "report", study.id)


def tell_later_visits(session: Session, study: StudyRow, changed: bool) -> None:
    """A later visit may be waiting for this one, or may have arrived and been reported first."""
    for later in same_id_later(session, study):
        searching = later.search_due_at is not None
        if searching:
            prior_search.resume(session, later)
        if jobs.find(session, "report", later.id) or (changed and not (study.fetched and searching)):
            jobs.schedule(session, "report", later.id, later.quiet_at)


def in_force(revisions: Sequence[RevisionRow]) -> list[RevisionRow]:
    """Those since the last withdrawal, the latest first."""
    return list(takewhile(lambda row: row.status != "withdrawn", reversed(revisions)))


def machine_revision(study: StudyRow) -> RevisionRow | None:
    return next((row for row in in_force(study.revisions) if not row.is_signed), None)


def standing(study: StudyRow) -> Assessment | None:
    """The study as a prior: as last signed, or else as the machine saw it."""
    rows = in_force(study.revisions)
    row = next((row for row in rows if row.is_signed), rows[0] if rows else None)
    record = row.assessment if row else study.baseline if study.fetched else None
    return Assessment.from_json(record) if record else None


def revision_of(row: RevisionRow) -> Revision:
    """Every revision before it must be published."""
    before = row.study.revisions[: row.number - 1]
    replaces = next(document.source for document in before[-1].documents if document.kind == "SR") if before else None
    issued_at = datetime.fromtimestamp(row.created_at, UTC).astimezone()
    return Revision(row.number, replaces, signed_before=_signed_number(before), uid=row.uid, issued_at=issued_at)


def photo_finder(
    node: Node, session: Session, study: StudyRow, version: str | None = None
) -> Callable[[Source], Photo]:
    """The photographs of the study and its priors, as models of `version` saw them if that is still held."""
    rows = (
        row for visit in (*earlier_visits(session, study, node.settings.dicom.issuer), study) for row in visit.instances
    )
    held = (row for row in rows if row.state in ("examined", "withdrawn") and not row.removed_at)
    keys = {row.source: row.key for row in sorted(held, key=lambda row: row.state == "examined")}
    return cache(lambda source: photo_of(node, keys[source], version))


def _signed_number(revisions: Sequence[RevisionRow]) -> int | None:
    return next((row.number for row in in_force(revisions) if row.is_signed), None)
