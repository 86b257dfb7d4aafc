"""Pages of the worklist. Each is one walk along an index, with no offset and no full count."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator
from sqlalchemy import ColumnElement, Select, func, select, true, tuple_
from sqlalchemy.orm import Session

from assessment import TABLE, Triage
from dicom_node.ledger import word_index
from dicom_node.ledger.console_tables import WorklistRow
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.worklist import NO_OUTCOME

List = Literal["unread", "troubled", "held", "signed", "all"]
PAGE = 25
MOST_COUNTED = 100
_EXPORT_BATCH = 1000

_MEMBERS: dict[List, ColumnElement[bool]] = {
    "unread": WorklistRow.unread == true(),
    "troubled": WorklistRow.troubled == true(),
    "held": WorklistRow.held == true(),
    "signed": WorklistRow.signed == true(),
    "all": true(),
}
_BY_URGENCY = WorklistRow.urgency, WorklistRow.rank, WorklistRow.received_at, WorklistRow.id
_Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 1, 1))]
_Key = Annotated[int, Field(ge=0, lt=2**31)]
Position = tuple[_Key, _Key, Annotated[float, Field(allow_inf_nan=False)], _Key]


class Selection(BaseModel):
    """Which studies, and from where on. It is written in URLs, so it holds nothing of a patient."""

    list: List = "unread"
    outcome: Triage | None = None
    since: _Day | None = None
    until: _Day | None = None
    after: Position | None = None

    @field_validator("outcome", "since", "until", mode="before")
    @classmethod
    def _blank_is_none(cls, value: Any) -> Any:
        return value or None

    @property
    def is_history(self) -> bool:
        """History runs from the latest back, and has dates. Work to do runs from the most urgent, then the oldest."""
        return self.list in ("signed", "all")

    def following(self, row: WorklistRow) -> Selection:
        return self.model_copy(update={"after": (row.urgency, row.rank, row.received_at, row.id)})


@dataclass(frozen=True)
class Counts:
    """Each stops at `MOST_COUNTED`."""

    unread: int
    troubled: int
    held: int
    overdue: int


def rows(session: Session, selection: Selection, limit: int) -> Sequence[WorklistRow]:
    return session.scalars(_query(selection).limit(limit)).all()


def batches(ledger: Ledger, selection: Selection) -> Iterator[Sequence[WorklistRow]]:
    """Every row, without holding a transaction open while a slow client reads."""
    while True:
        with ledger.reading() as session:
            batch = rows(session, selection, _EXPORT_BATCH)
        if not batch:
            return
        yield batch
        selection = selection.following(batch[-1])


def found(session: Session, text: str) -> tuple[list[WorklistRow], bool]:
    """The matching studies, unread ones first by urgency and then the latest, and whether more may match."""
    ids, more = word_index.matching(session, text, PAGE)
    matches = session.scalars(select(WorklistRow).where(WorklistRow.id.in_(ids)))
    ordered = sorted(matches, key=lambda r: (0, r.urgency, r.rank, r.id) if r.unread else (1, -r.received_at))
    return ordered, more


def next_to_read(session: Session) -> int | None:
    return session.scalar(
        _query(Selection()).with_only_columns(WorklistRow.id).where(WorklistRow.urgency < NO_OUTCOME).limit(1)
    )


def overdue_before(urgent_minutes: float) -> float:
    return time.time() - 60 * urgent_minutes


def is_overdue(row: WorklistRow, before: float) -> bool:
    return row.unread and row.urgency == 0 and row.received_at < before


def outcome_of(row: WorklistRow) -> Triage | None:
    return None if row.urgency == NO_OUTCOME else list(TABLE)[row.urgency]


def counts(session: Session, overdue_since: float) -> Counts:
    def counted(*conditions: ColumnElement[bool]) -> Any:
        some = select(WorklistRow.id).where(*conditions).limit(MOST_COUNTED).subquery()
        return select(func.count()).select_from(some).scalar_subquery()

    overdue = counted(_MEMBERS["unread"], WorklistRow.urgency == 0, WorklistRow.received_at < overdue_since)
    unread, troubled, held = map(counted, (_MEMBERS["unread"], _MEMBERS["troubled"], _MEMBERS["held"]))
    return Counts(*session.execute(select(unread, troubled, held, overdue)).one())


def _query(selection: Selection) -> Select[WorklistRow]:
    query, after = select(WorklistRow).where(_MEMBERS[selection.list]), selection.after
    if selection.outcome:
        query = query.where(WorklistRow.urgency == list(TABLE).index(selection.outcome))
    # The keys that the filter leaves free: a comparison that began with a fixed one would not seek in the index.
    first = 2 if selection.is_history else 1 if selection.outcome else 0
    keys = _BY_URGENCY[first:]
    if not selection.is_history:
        return (query.where(tuple_(*keys) > after[first:]) if after else query).order_by(*keys)
    if selection.since:
        query = query.where(WorklistRow.received_at >= _midnight(selection.since))
    if after:
        query = query.where(tuple_(*keys) < after[first:])
    elif selection.until:
        query = query.where(WorklistRow.received_at < _midnight(selection.until + timedelta(days=1)))
    return query.order_by(*(key.desc() for key in keys))


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()
