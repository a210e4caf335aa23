"""Users and tenants, curators' edits, audit records, usage and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    for table, name in (
        ("marsql_answers", "user_id"),
        ("marsql_answers", "attributes"),
        ("marsql_answers", "tenant"),
        ("marsql_answers", "typed_attributes"),
        ("marsql_feedback", "tenant"),
        ("marsql_rejections", "tenant"),
    ):
        op.add_column(table, sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.drop_index("marsql_answers_by_owner", "marsql_answers")
    op.create_index("marsql_answers_by_user", "marsql_answers", ["owner", "user_id", "serial"])
    shared = sa.Column("shared", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("marsql_feedback", shared)
    for name in "question", "evidence", "confirmed_by", "edited_by":
        op.add_column("marsql_feedback", sa.Column(name, sa.Text))

    op.create_table(
        "marsql_audit",
        *_about_a_request(),
        *_required(sa.Text, "record"),
        sqlite_autoincrement=True,
    )
    op.create_index("marsql_audit_by_owner", "marsql_audit", ["owner", "serial"])
    op.create_index("marsql_audit_by_age", "marsql_audit", ["created_at"])
    op.create_table(
        "marsql_usage",
        _serial(),
        *_required(sa.Date, "day"),
        *_required(sa.Text, "owner", "user_id"),
        *_required(sa.BigInteger, "questions", "prompt_tokens", "completion_tokens"),
        sa.UniqueConstraint("day", "owner", "user_id", name="marsql_usage_once"),
    )
    op.create_table(
        "marsql_jobs",
        *_about_a_request(),
        sa.Column("idempotency_key", sa.Text, unique=True),
        *_required(sa.Text, "question", "status"),
        *_required(sa.Double, "touched_at"),
        sa.Column("answer", sa.Text, sa.ForeignKey("marsql_answers.id", ondelete="CASCADE")),
        sa.Column("outcome", sa.Text),
    )
    op.create_index("marsql_jobs_by_answer", "marsql_jobs", ["answer"])
    op.create_index("marsql_jobs_by_age", "marsql_jobs", ["touched_at"])


def _serial() -> sa.Column[int]:
    return sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _about_a_request() -> list[sa.Column[Any]]:
    return [
        _serial(),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_required(sa.DateTime(timezone=True), "created_at"),
        *_required(sa.Text, "owner", "user_id", "attributes", "database"),
    ]
