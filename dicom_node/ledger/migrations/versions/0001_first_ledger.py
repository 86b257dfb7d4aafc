"""Studies, their objects and revisions, the outbox and the jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("write_lock", sa.Column("id", sa.Integer), sa.PrimaryKeyConstraint("id", name="pk_write_lock"))
    op.execute("INSERT INTO write_lock (id) VALUES (1)")
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("taken_at", sa.DateTime),
        sa.Column("header", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("quiet_at", sa.Double, nullable=False),
        sa.Column("overfull", sa.Boolean, nullable=False),
        sa.Column("supplied_accession", sa.Text, nullable=False),
        sa.Column("fetched", sa.Boolean, nullable=False),
        sa.Column("baseline", sa.Text),
        sa.Column("prior_search", sa.Text, nullable=False),
        sa.Column("search_began_at", sa.Double, nullable=False),
        sa.Column("search_due_at", sa.Double),
        sa.Column("search_failures", sa.Integer, nullable=False),
        sa.Column("search_error", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_studies"),
        sa.Index("ix_studies_search_due_at", "search_due_at"),
        sa.Index("ix_studies_uid", "uid"),
        sa.Index("ix_studies_patient_id_taken_at", "patient_id", "taken_at"),
    )
    op.create_table(
        "instances",
        sa.Column("id", sa.Integer),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", name="fk_instances_study_id"), nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("is_photograph", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("removed_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_instances"),
        sa.UniqueConstraint("key", name="uq_instances_key"),
        sa.Index("ix_instances_study_id", "study_id"),
        sa.Index("ix_instances_uid", "uid"),
    )
    op.create_table(
        "revisions",
        sa.Column("id", sa.Integer),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", name="fk_revisions_study_id"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("headline", sa.Text, nullable=False),
        sa.Column("assessment", sa.Text, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("new_lesions", sa.Integer, nullable=False),
        sa.Column("failed", sa.Boolean, nullable=False),
        sa.Column("identity_in_doubt", sa.Boolean, nullable=False),
        sa.Column("published", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_revisions"),
        sa.UniqueConstraint("study_id", "number", name="uq_revisions_study_id_number"),
    )
    op.create_table(
        "documents",
        sa.Column("id", sa.Integer),
        sa.Column(
            "revision_id", sa.Integer, sa.ForeignKey("revisions.id", name="fk_documents_revision_id"), nullable=False
        ),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("series_uid", sa.Text, nullable=False),
        sa.Column("sop_class_uid", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sa.UniqueConstraint("uid", name="uq_documents_uid"),
        sa.UniqueConstraint("key", name="uq_documents_key"),
        sa.Index("ix_documents_revision_id", "revision_id"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", name="fk_deliveries_study_id"), nullable=False),
        sa.Column("revision_id", sa.Integer, sa.ForeignKey("revisions.id", name="fk_deliveries_revision_id")),
        sa.Column("document_id", sa.Integer, sa.ForeignKey("documents.id", name="fk_deliveries_document_id")),
        sa.Column("instance_id", sa.Integer, sa.ForeignKey("instances.id", name="fk_deliveries_instance_id")),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("held", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("delivered_at", sa.Double),
        sa.Column("refusals", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("commit_due_at", sa.Double),
        sa.Column("transaction_uid", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
        sa.Index("ix_deliveries_study_id", "study_id"),
        sa.Index("ix_deliveries_delivered_at_destination_due_at", "delivered_at", "destination", "due_at"),
        sa.Index("ix_deliveries_commit_due_at", "commit_due_at"),
        sa.Index("ix_deliveries_transaction_uid", "transaction_uid"),
    )
    op.create_table(
        "fetches",
        sa.Column("id", sa.Integer),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", name="fk_fetches_study_id"), nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("moving_until", sa.Double, nullable=False),
        sa.Column("arrivals", sa.Integer, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_fetches"),
        sa.UniqueConstraint("uid", "study_id", name="uq_fetches_uid_study_id"),
    )
    op.create_table(
        "commitments",
        sa.Column("id", sa.Integer),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_commitments"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("requests", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("rung_at", sa.Double, nullable=False),
        sa.Column("holder", sa.Text),
        sa.Column("leased_until", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("kind", "subject", name="uq_jobs_kind_subject"),
        sa.Index("ix_jobs_due_at", "due_at"),
    )
