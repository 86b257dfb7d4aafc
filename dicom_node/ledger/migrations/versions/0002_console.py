"""Accounts, the audit trail, drafts and the worklist."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _table(
        "users",
        *_columns(sa.Text, "name", "full_name", "password_hash"),
        *_columns(sa.Boolean, "is_reader", "is_administrator", "is_enabled"),
        sa.UniqueConstraint("name", name="uq_users_name"),
    )
    _table(
        "logins",
        *_columns(sa.Integer, "user_id"),
        *_columns(sa.Text, "token_digest", "csrf_token"),
        *_columns(sa.Double, "started_at", "active_at"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_logins_user_id"),
        sa.UniqueConstraint("token_digest", name="uq_logins_token_digest"),
    )
    _table("login_attempts", *_columns(sa.Text, "name_digest", "address"), *_columns(sa.Double, "at"))
    _indexes("login_attempts", ["name_digest"], ["address"], ["at"])
    _table(
        "audit",
        *_columns(sa.Double, "at"),
        *_columns(sa.Text, "user", "address", "action", "detail"),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", name="fk_audit_study_id")),
    )
    _indexes("audit", ["study_id", "id"], ["user", "id"])
    _table(
        "drafts",
        *_columns(sa.Integer, "study_id", "user_id", "revision"),
        *_columns(sa.Double, "saved_at"),
        *_columns(sa.Text, "reading"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_drafts_study_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_drafts_user_id"),
        sa.UniqueConstraint("study_id", "user_id", name="uq_drafts_study_id_user_id"),
    )
    _table(
        "worklist",
        *_columns(sa.Double, "received_at"),
        *_columns(sa.Integer, "urgency", "rank", "revision", "new_lesions"),
        *_columns(sa.Text, "status", "headline", "reasons", "signer"),
        *_columns(sa.Boolean, "unread", "signed", "failed", "check_identity", "undelivered", "held", "troubled"),
        sa.ForeignKeyConstraint(["id"], ["studies.id"], name="fk_worklist_id"),
    )
    by_urgency = ([flag, "urgency", "rank"] for flag in ("unread", "troubled", "held"))
    by_age: list[list[str]] = [[], ["urgency"], ["signed"], ["signed", "urgency"]]
    _indexes("worklist", *([*leading, "received_at", "id"] for leading in (*by_urgency, *by_age)))
    _table(
        "search_terms",
        *_columns(sa.Integer, "study_id"),
        *_columns(sa.Text, "term"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_search_terms_study_id"),
    )
    _indexes("search_terms", ["term", "study_id"], ["study_id", "term"])


def _table(name: str, *parts: Any) -> None:
    op.create_table(name, sa.Column("id", sa.Integer), *parts, sa.PrimaryKeyConstraint("id", name=f"pk_{name}"))


def _columns(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _indexes(table: str, *indexes: list[str]) -> None:
    for columns in indexes:
        op.create_index("_".join(["ix", table, *columns]), table, columns)
