"""The schema. A change here needs a migration, and a test holds the two together.

Times of the node's own events are seconds since the epoch. States are plain strings, so that a
new one needs no migration.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import Dialect, Double, ForeignKey, Index, MetaData, Text, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from reports.study import Patient, Problem, Source, Study

JobKind = Literal["examine", "report", "deliver"]
State = Literal["received", "examined", "duplicate", Problem]


class _Json(TypeDecorator[Any]):
    """A frozen dataclass, stored as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return msgspec.json.encode(value).decode()

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return msgspec.json.decode(value, type=self.kind)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={  # SQLite can only alter a constraint that has a name
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {str: Text, float: Double, Study: _Json(Study), Source: _Json(Source)}

    id: Mapped[int] = mapped_column(primary_key=True)


class LockRow(Row):
    """One row, which every writer updates first."""

    __tablename__ = "write_lock"


class StudyRow(Row):
    """One patient's objects under one Study UID. It is unsettled for as long as it has a report job."""

    __tablename__ = "studies"
    __table_args__ = (Index(None, "patient_id", "taken_at"),)

    uid: Mapped[str] = mapped_column(index=True)
    patient_id: Mapped[str]
    issuer: Mapped[str]
    """The header's, else the one configured for the caller, else empty for the site's own."""
    taken_at: Mapped[datetime | None]
    header: Mapped[Study]
    received_at: Mapped[float]
    quiet_at: Mapped[float] = mapped_column(default=0.0)
    overfull: Mapped[bool] = mapped_column(default=False)

    instances: Mapped[list["InstanceRow"]] = relationship(back_populates="study", order_by="InstanceRow.id")
    revisions: Mapped[list["RevisionRow"]] = relationship(back_populates="study", order_by="RevisionRow.number")

    @property
    def patient(self) -> Patient:
        return replace(self.header.patient, issuer=self.issuer)


class InstanceRow(Row):
    """One received object. Its UID is not unique, because cameras reuse them."""

    __tablename__ = "instances"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    uid: Mapped[str] = mapped_column(index=True)
    source: Mapped[Source]
    key: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[str]
    caller: Mapped[str]
    received_at: Mapped[float]
    is_photograph: Mapped[bool]
    state: Mapped[State] = mapped_column(Text)

    study: Mapped[StudyRow] = relationship(back_populates="instances")


class RevisionRow(Row):
    """One issue of a study's results. It is never changed."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("study_id", "number"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    number: Mapped[int]
    created_at: Mapped[float]
    status: Mapped[str]
    outcome: Mapped[str]
    headline: Mapped[str]
    assessment: Mapped[str] = mapped_column(deferred=True)
    """`reports.assessment.Assessment` as JSON."""

    study: Mapped[StudyRow] = relationship(back_populates="revisions")
    documents: Mapped[list["DocumentRow"]] = relationship(back_populates="revision", order_by="DocumentRow.id")


class DocumentRow(Row):
    __tablename__ = "documents"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    kind: Mapped[str]
    """`SR` or `SEG`."""
    uid: Mapped[str] = mapped_column(unique=True)
    series_uid: Mapped[str]
    sop_class_uid: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)

    revision: Mapped[RevisionRow] = relationship(back_populates="documents")
    deliveries: Mapped[list["DeliveryRow"]] = relationship(back_populates="document")


class DeliveryRow(Row):
    """The outbox: one document for one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (UniqueConstraint("document_id", "destination"), Index(None, "delivered_at", "due_at"))

    document_id: Mapped[int] = mapped_column(ForeignKey("documents.id"))
    destination: Mapped[str]
    due_at: Mapped[float]
    delivered_at: Mapped[float | None]
    refusals: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]

    document: Mapped[DocumentRow] = relationship(back_populates="deliveries")


class JobRow(Row):
    """Work still to do; the row goes when it is done."""

    __tablename__ = "jobs"
    __table_args__ = (UniqueConstraint("kind", "subject"),)

    kind: Mapped[JobKind] = mapped_column(Text)
    subject: Mapped[int]
    """The instance to examine, the study to report or the outbox to deliver."""
    due_at: Mapped[float] = mapped_column(index=True)
    requests: Mapped[int] = mapped_column(default=1)
    """Rises when it is asked for again, so that a run which began earlier does not settle it."""
    attempts: Mapped[int] = mapped_column(default=0)
    rung_at: Mapped[float] = mapped_column(default=0.0)
    holder: Mapped[str | None]
    leased_until: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
