"""The console's part of the schema: accounts, the audit trail, drafts and the worklist."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from dicom_node.ledger.tables import Row, StudyRow


class UserRow(Row):
    """Never deleted, so that a name in the audit trail means one person for ever."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    full_name: Mapped[str]
    password_hash: Mapped[str]
    is_reader: Mapped[bool]
    is_administrator: Mapped[bool]
    is_enabled: Mapped[bool] = mapped_column(default=True)


class LoginRow(Row):
    """One browser's session."""

    __tablename__ = "logins"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    token_digest: Mapped[str] = mapped_column(unique=True)
    csrf_token: Mapped[str]
    started_at: Mapped[float]
    active_at: Mapped[float]

    user: Mapped[UserRow] = relationship(lazy="joined")


class AttemptRow(Row):
    """A recent try at a password that has not succeeded."""

    __tablename__ = "login_attempts"

    name_digest: Mapped[str] = mapped_column(index=True)
    """Not the name, because people type their passwords there."""
    address: Mapped[str] = mapped_column(index=True)
    at: Mapped[float] = mapped_column(index=True)


class AuditRow(Row):
    __tablename__ = "audit"
    __table_args__ = (Index(None, "study_id", "id"), Index(None, "user", "id"))

    at: Mapped[float]
    user: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"))
    detail: Mapped[str]


class DraftRow(Row):
    """One reader's unsigned work on one revision. No one else writes to it."""

    __tablename__ = "drafts"
    __table_args__ = (UniqueConstraint("study_id", "user_id"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    revision: Mapped[int]
    saved_at: Mapped[float]
    reading: Mapped[str]
    """As JSON."""

    user: Mapped[UserRow] = relationship(lazy="joined")


class WorklistRow(Row):
    """What the worklist shows of one study, kept by `reading.worklist.refresh`.

    Every list has an index in its own order, so a page costs the same however many studies there are.
    """

    __tablename__ = "worklist"
    __table_args__ = (
        *(Index(None, flag, "urgency", "rank", "received_at", "id") for flag in ("unread", "troubled", "held")),
        Index(None, "received_at", "id"),
        Index(None, "urgency", "received_at", "id"),
        Index(None, "signed", "received_at", "id"),
        Index(None, "signed", "urgency", "received_at", "id"),
    )

    id: Mapped[int] = mapped_column(ForeignKey("studies.id"), primary_key=True, autoincrement=False)
    received_at: Mapped[float]
    urgency: Mapped[int]
    """The row of the triage table, or one past the last while there is no outcome."""
    rank: Mapped[int]
    revision: Mapped[int]
    """0 until the first."""
    status: Mapped[str]
    headline: Mapped[str]
    reasons: Mapped[str]
    new_lesions: Mapped[int]
    signer: Mapped[str]
    unread: Mapped[bool]
    signed: Mapped[bool]
    failed: Mapped[bool]
    check_identity: Mapped[bool]
    undelivered: Mapped[bool]
    held: Mapped[bool]
    troubled: Mapped[bool]

    study: Mapped[StudyRow] = relationship(lazy="joined", innerjoin=True)


class SearchTermRow(Row):
    """One word that a study is found by."""

    __tablename__ = "search_terms"
    __table_args__ = (Index(None, "term", "study_id"), Index(None, "study_id", "term"))

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    term: Mapped[str]
    """Its UTF-8 in hexadecimal, so that a prefix is one range of the index under any database's collation."""
