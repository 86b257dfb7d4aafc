"""The worklist, its search and its export."""

from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from dicom_node import monitoring
from dicom_node.console import spreadsheet
from dicom_node.console.access import Caller, Visitor
from dicom_node.console.rendering import dicom_day, moment, page, see_other
from dicom_node.ledger.console_tables import WorklistRow
from dicom_node.reading import listing
from dicom_node.reading.listing import Selection
from reports import person

router = APIRouter()

Selected = Annotated[Selection, Query()]
_LONGEST_SEARCH = 200
_TITLES = (
    *("Study", "Patient", "Patient ID", "Issuer", "Born", "Sex", "Accession", "Taken", "Received"),
    *("Outcome", "Reasons", "New lesions", "Revision", "Status", "Signed by"),
    *("Failed", "Check identity", "Undelivered", "Held"),
)


@router.get("/")
def worklist(request: Request, caller: Visitor, selection: Selected) -> Response:
    with caller.node.ledger.reading() as session:
        rows = listing.rows(session, selection, listing.PAGE + 1)
    if "X-Unattended" not in request.headers:
        caller.audit_once("listed", detail=_address(selection))
    shown = rows[: listing.PAGE]
    following = _address(selection.following(shown[-1])) if len(rows) > len(shown) else None
    return _page(request, caller, selection, shown, following=following, text=None, more=False)


@router.post("/search")
def search(request: Request, caller: Visitor) -> Response:
    """Posted, so that no name reaches a URL."""
    text = caller.field("text")[:_LONGEST_SEARCH].strip()
    if not text:
        return see_other("/")
    with caller.node.ledger.reading() as session:
        rows, more = listing.found(session, text)
    caller.audit("searched", detail=_numbers(rows))
    return _page(request, caller, Selection(), rows, following=None, text=text, more=more)


@router.get("/search")
def search_again(caller: Visitor) -> Response:
    return see_other("/")


@router.get("/next")
def next_study(caller: Visitor) -> Response:
    with caller.node.ledger.reading() as session:
        study_id = listing.next_to_read(session)
    return see_other(f"/studies/{study_id}" if study_id else "/")


@router.post("/worklist.csv")
def export(caller: Visitor, selection: Selected) -> Response:
    if text := caller.field("text")[:_LONGEST_SEARCH]:
        with caller.node.ledger.reading() as session:
            rows, _ = listing.found(session, text)
        caller.audit("exported", detail=f"worklist, {_numbers(rows)}")
        return spreadsheet.download("worklist", _TITLES, [map(_cells, rows)])
    caller.audit("exported", detail=f"worklist {_address(selection)}")
    batches = listing.batches(caller.node.ledger, selection)
    return spreadsheet.download("worklist", _TITLES, (map(_cells, batch) for batch in batches))


def _page(request: Request, caller: Caller, selection: Selection, rows: Sequence[WorklistRow], **more: Any) -> Response:
    minutes = caller.node.settings.console.urgent_minutes
    before = listing.overdue_before(minutes)
    with caller.node.ledger.reading() as session:
        counts, faults = listing.counts(session, before), monitoring.faults(caller.node, session)
    return page(
        request,
        "worklist.html",
        listing=listing,
        rows=rows,
        counts=counts,
        faults=faults,
        selection=selection,
        from_start=_address(selection.model_copy(update={"after": None})),
        urgent_minutes=minutes,
        overdue_before=before,
        **more,
    )


def _address(selection: Selection) -> str:
    return "?" + urlencode(selection.model_dump(exclude_none=True), doseq=True)


def _numbers(rows: Sequence[WorklistRow]) -> str:
    return "studies " + ", ".join(str(row.id) for row in rows) if rows else "no studies"


def _cells(row: WorklistRow) -> tuple[object, ...]:
    study, patient = row.study, row.study.patient
    return (
        *(row.id, person(patient.name), patient.id, patient.issuer, dicom_day(patient.birth_date), patient.sex),
        *(study.accession_number, moment(study.taken_at), moment(row.received_at)),
        *(row.headline, row.reasons, row.new_lesions, row.revision, row.status, row.signer),
        *("yes" if flag else "no" for flag in (row.failed, row.check_identity, row.undelivered, row.held)),
    )
