"""A follow-up names the turn that it follows, and an answer can be shared."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("marsql_answers", sa.Column("follows", sa.Text))
    shared = sa.Column("open_to_readers", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("marsql_answers", shared)
