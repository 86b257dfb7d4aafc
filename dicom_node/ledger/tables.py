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

from analysis import Dirt
from assessment import Patient, Problem, Source, Study

JobKind = Literal["examine", "search", "report", "publish", "deliver", "commit", "confirm", "retain"]
State = Literal["received", "examined", "duplicate", "withdrawn", Problem]
PriorSearch = Literal[
    "no_prior_held", "prior_pending", "query_failed", "retrieve_failed", "no_prior_found", "issuer_unknown"
]
"""How the search of the PACS stands, by what it makes of an eye that has no prior."""
Destination = Literal["pacs", "hl7", "fhir"]


class _Json(TypeDecorator[Any]):
    """A frozen dataclass, stored as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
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
    supplied_accession: Mapped[str] = mapped_column(default="")
    """Typed in for the RIS, where the header has none."""

    fetched: Mapped[bool] = mapped_column(default=False)
    """Taken from the PACS as a prior. It has a baseline, and no revisions."""
    baseline: Mapped[str | None] = mapped_column(deferred=True)
    """A fetched study's `Assessment`, as JSON."""

    prior_search: Mapped[PriorSearch] = mapped_column(Text, default="no_prior_held")
    search_began_at: Mapped[float] = mapped_column(default=0.0)
    search_due_at: Mapped[float | None] = mapped_column(index=True)
    """None once the search is over."""
    search_failures: Mapped[int] = mapped_column(default=0)
    search_error: Mapped[str | None]

    instances: Mapped[list[InstanceRow]] = relationship(back_populates="study", order_by="InstanceRow.id")
    revisions: Mapped[list[RevisionRow]] = relationship(back_populates="study", order_by="RevisionRow.number")
    deliveries: Mapped[list[DeliveryRow]] = relationship(back_populates="study", order_by="DeliveryRow.id")

    @property
    def accession_number(self) -> str:
        return self.header.accession_number or self.supplied_accession

    @property
    def lacks_pixels(self) -> bool:
        return any(instance.is_lacking for instance in self.instances)

    @property
    def patient(self) -> Patient:
        return replace(self.header.patient, issuer=self.issuer)


class InstanceRow(Row):
    """One received object. Its UID is not unique, because cameras reuse them."""

    __tablename__ = "instances"
    __table_args__ = (Index(None, "camera", "id"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    uid: Mapped[str] = mapped_column(index=True)
    source: Mapped[Source]
    key: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[str]
    caller: Mapped[str]
    camera: Mapped[str] = mapped_column(server_default="")
    """Equal for the photographs of one camera; empty if that is not known."""
    dirt: Mapped[tuple[Dirt, ...]] = mapped_column(_Json(tuple[Dirt, ...]), server_default="[]")
    """What was discounted. It is kept because the photographs that showed it may not be."""
    received_at: Mapped[float]
    is_photograph: Mapped[bool]
    state: Mapped[State] = mapped_column(Text)
    removed_at: Mapped[float | None]
    """When retention removed its files."""

    study: Mapped[StudyRow] = relationship(back_populates="instances")

    @property
    def is_lacking(self) -> bool:
        """Whether it gave findings, and must be fetched again to be compared."""
        return self.state == "examined" and self.removed_at is not None


class FetchRow(Row):
    """An earlier study that one study's search asks the PACS for. The row goes when that search is over."""

    __tablename__ = "fetches"
    __table_args__ = (UniqueConstraint("uid", "study_id"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    uid: Mapped[str]
    issuer: Mapped[str]
    """As the PACS lists it."""
    moving_until: Mapped[float] = mapped_column(default=0.0)
    """Until when the receiver expects it by C-MOVE."""
    arrivals: Mapped[int] = mapped_column(default=0)
    done: Mapped[bool] = mapped_column(default=False)

    study: Mapped[StudyRow] = relationship()


class RevisionRow(Row):
    """One issue of a study's results. What it says is never changed."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("study_id", "number"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    number: Mapped[int]
    uid: Mapped[str]
    """The root of its objects' UIDs."""
    created_at: Mapped[float]
    status: Mapped[str]
    """`preliminary`, `final`, `corrected` or `withdrawn`."""
    outcome: Mapped[str]
    headline: Mapped[str]
    rank: Mapped[int]
    new_lesions: Mapped[int]
    failed: Mapped[bool]
    identity_in_doubt: Mapped[bool]
    published: Mapped[bool] = mapped_column(default=False)
    """Whether its documents are made and in the outbox."""
    assessment: Mapped[str] = mapped_column(deferred=True)
    """`assessment.record.Assessment` as JSON."""

    study: Mapped[StudyRow] = relationship(back_populates="revisions")
    documents: Mapped[list[DocumentRow]] = relationship(back_populates="revision", order_by="DocumentRow.id")

    @property
    def is_signed(self) -> bool:
        return self.status in ("final", "corrected")


class DocumentRow(Row):
    __tablename__ = "documents"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    kind: Mapped[str]
    """Its modality, such as `SR`, `SEG` or `DOC`."""
    uid: Mapped[str] = mapped_column(unique=True)
    series_uid: Mapped[str]
    sop_class_uid: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)

    revision: Mapped[RevisionRow] = relationship(back_populates="documents")

    @property
    def source(self) -> Source:
        return Source(self.uid, self.sop_class_uid, self.series_uid, self.revision.study.uid)


class DeliveryRow(Row):
    """The outbox: a document or an original for the PACS, or a revision's message for another system."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "delivered_at", "destination", "due_at"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    destination: Mapped[Destination] = mapped_column(Text)
    kind: Mapped[str]
    """A document's kind, `original` or `message`. Each kind of a study goes out in the order of its revisions."""
    revision_id: Mapped[int | None] = mapped_column(ForeignKey("revisions.id"))
    document_id: Mapped[int | None] = mapped_column(ForeignKey("documents.id"))
    instance_id: Mapped[int | None] = mapped_column(ForeignKey("instances.id"))
    queued_at: Mapped[float]
    held: Mapped[bool] = mapped_column(default=False)
    """For want of an accession number."""
    due_at: Mapped[float]
    delivered_at: Mapped[float | None]
    refusals: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    detail: Mapped[str | None]
    """The peer's own words. They may name the patient, so only the console shows them."""
    commit_due_at: Mapped[float | None] = mapped_column(index=True)
    """When next to ask the PACS for storage commitment. None if it has committed, or is not to be asked."""
    transaction_uid: Mapped[str | None] = mapped_column(index=True)

    study: Mapped[StudyRow] = relationship(back_populates="deliveries")
    revision: Mapped[RevisionRow | None] = relationship()
    document: Mapped[DocumentRow | None] = relationship()
    instance: Mapped[InstanceRow | None] = relationship()

    @property
    def source(self) -> Source:
        """The object, if it is for the PACS."""
        item = self.document or self.instance
        assert item
        return item.source


class CommitmentRow(Row):
    """A camera's request for storage commitment, until it has had its answer."""

    __tablename__ = "commitments"

    caller: Mapped[str]
    asked_at: Mapped[float]
    request: Mapped[str]
    """As DICOM JSON."""


class JobRow(Row):
    """Work still to do; the row goes when it is done."""

    __tablename__ = "jobs"
    __table_args__ = (UniqueConstraint("kind", "subject"),)

    kind: Mapped[JobKind] = mapped_column(Text)
    subject: Mapped[int]
    """The row that it is about, the destination to deliver to, or 0 for a job that serves the whole node."""
    due_at: Mapped[float] = mapped_column(index=True)
    requests: Mapped[int] = mapped_column(default=1)
    """Rises when it is asked for again, so that a run which began earlier does not settle it."""
    attempts: Mapped[int] = mapped_column(default=0)
    rung_at: Mapped[float] = mapped_column(default=0.0)
    holder: Mapped[str | None]
    leased_until: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
