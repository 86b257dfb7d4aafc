"""The audit trail, for administrators."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from dicom_node.console import accounts, spreadsheet
from dicom_node.console.access import LARGEST_NUMBER, Administrator
from dicom_node.console.rendering import page
from dicom_node.ledger.database import Ledger
from dicom_node.reading import audit

router = APIRouter()

_PAGE, _BATCH = 100, 1000


class Filter(BaseModel):
    user: str = Field("", max_length=100, pattern=r"^[^\x00]*$")
    study: Annotated[int, Field(ge=1, le=LARGEST_NUMBER)] | Literal[""] = ""
    before: int | None = Field(None, ge=1, le=LARGEST_NUMBER)


@router.get("/audit")
def trail(request: Request, caller: Administrator, wanted: Annotated[Filter, Query()]) -> Response:
    with caller.node.ledger.reading() as session:
        entries = audit.entries(session, accounts.canonical(wanted.user), wanted.study or None, wanted.before, _PAGE)
    return page(request, "audit.html", entries=entries, wanted=wanted, more=len(entries) == _PAGE)


@router.post("/audit.csv")
def export(caller: Administrator, wanted: Annotated[Filter, Query()]) -> Response:
    caller.audit("exported", wanted.study or None, "audit trail")
    titles = "Time", "User", "Address", "Action", "Study", "Detail"
    return spreadsheet.download("audit", titles, _batches(caller.node.ledger, wanted))


def _batches(ledger: Ledger, wanted: Filter) -> Iterator[list[tuple[object, ...]]]:
    before = None
    while True:
        with ledger.reading() as session:
            entries = audit.entries(session, accounts.canonical(wanted.user), wanted.study or None, before, _BATCH)
        if not entries:
            return
        yield [(_with_zone(row.at), row.user, row.address, row.action, row.study_id, row.detail) for row in entries]
        before = entries[-1].id


def _with_zone(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")
