"""Answers and feedback."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "marsql_answers",
        sa.Column("serial", serial, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("database", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("today", sa.Date, nullable=False),
        sa.Column("sql", sa.Text),
        sa.Column("earlier", sa.Text),
        sa.Column("bare", sa.Text, nullable=False),
        sa.Column("whole", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("marsql_answers_by_owner", "marsql_answers", ["owner", "serial"])
    op.create_index("marsql_answers_by_conversation", "marsql_answers", ["conversation"])
    op.create_index("marsql_answers_by_age", "marsql_answers", ["created_at"])
    answer = sa.ForeignKey("marsql_answers.id", ondelete="CASCADE")
    op.create_table(
        "marsql_feedback",
        sa.Column("serial", serial, primary_key=True),
        sa.Column("answer", sa.Text, answer, nullable=False, unique=True),
        sa.Column("database", sa.Text, nullable=False),
        sa.Column("identity", sa.Text),
        sa.Column("correct", sa.Boolean, nullable=False),
        sa.Column("confirmed", sa.Text),
        sa.Column("rejected", sa.Text),
        sa.Column("note", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("marsql_feedback_by_database", "marsql_feedback", ["database", "serial"])
    op.create_index("marsql_feedback_by_identity", "marsql_feedback", ["identity"])
