"""Each photograph's camera, and the dirt of that camera which was discounted in it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("instances", sa.Column("camera", sa.Text, nullable=False, server_default=""))
    op.add_column("instances", sa.Column("dirt", sa.Text, nullable=False, server_default="[]"))
    op.create_index("ix_instances_camera_id", "instances", ["camera", "id"])
