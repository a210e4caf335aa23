"""The store as this release reads it. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

VERSION = "4"

metadata = MetaData()
_SERIAL = BigInteger().with_variant(Integer, "sqlite")

answers = Table(
    "marsql_answers",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("database", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("question", Text, nullable=False),
    Column("evidence", Text, nullable=False),
    Column("today", Date, nullable=False),
    Column("sql", Text),
    # JSON: the questions and queries that a follow-up came after. Null for any other question.
    Column("earlier", Text),
    # JSON: the Answer with nothing that was read from the database, and with all of it.
    Column("bare", Text, nullable=False),
    Column("whole", Text),
    # The database's Origin. Null in the rows of format 1, which serve every database of their name.
    Column("location", Text),
    Column("named", Boolean),
    # Who asked, as `Owner` has it; and of their attributes, those that the database's rules use.
    Column("user_id", Text, nullable=False, server_default=""),
    Column("attributes", Text, nullable=False, server_default=""),
    Column("tenant", Text, nullable=False, server_default=""),
    # JSON: the attributes with their types, by which a rule may treat them differently.
    Column("typed_attributes", Text, nullable=False, server_default=""),
    # The answer that it follows up. Null in older rows, each of which follows the one before.
    Column("follows", Text),
    Column("open_to_readers", Boolean, nullable=False, server_default=false()),
    Index("marsql_answers_by_user", "owner", "user_id", "serial"),
    Index("marsql_answers_by_conversation", "conversation"),
    Index("marsql_answers_by_age", "created_at"),
    sqlite_autoincrement=True,
)

feedback = Table(
    "marsql_feedback",
    metadata,
    # Never used twice and committed in order, so a replica can ask for those after its last.
    Column("serial", _SERIAL, primary_key=True),
    Column(
        "answer", Text, ForeignKey(answers.c.id, ondelete="CASCADE"), nullable=False, unique=True
    ),
    Column("database", Text, nullable=False),
    # Stands for the question and its evidence. Null for a follow-up, which means nothing alone.
    Column("identity", Text),
    Column("correct", Boolean, nullable=False),
    Column("confirmed", Text),
    Column("rejected", Text),
    Column("note", Text),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("location", Text),
    Column("named", Boolean),
    Column("tenant", Text, nullable=False, server_default=""),
    Column("shared", Boolean, nullable=False, server_default=false()),
    # A curator's wording, which stands for the answer's. Then it is no follow-up.
    Column("question", Text),
    Column("evidence", Text),
    # JSON, each an Author: a curator who gave the query in place of the asker, or changed it.
    Column("confirmed_by", Text),
    Column("edited_by", Text),
    Index("marsql_feedback_by_database", "database", "serial"),
    Index("marsql_feedback_by_identity", "identity"),
    sqlite_autoincrement=True,
)

# A confirmed query was called wrong on a later answer. This holds no text, so it can stay when
# that answer is deleted.
rejections = Table(
    "marsql_rejections",
    metadata,
    Column(
        "confirmation", _SERIAL, ForeignKey(feedback.c.serial, ondelete="CASCADE"), nullable=False
    ),
    Column("answer", Text, ForeignKey(answers.c.id, ondelete="SET NULL")),
    Column("location", Text),
    Column("named", Boolean),
    Column("tenant", Text, nullable=False, server_default=""),
    Index("marsql_rejections_by_confirmation", "confirmation"),
    Index("marsql_rejections_by_answer", "answer"),
)

# It refers to no answer, so that it stays when that is deleted.
audit = Table(
    "marsql_audit",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("owner", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("attributes", Text, nullable=False),
    Column("database", Text, nullable=False),
    # JSON: the AuditRecord.
    Column("record", Text, nullable=False),
    Index("marsql_audit_by_owner", "owner", "serial"),
    Index("marsql_audit_by_age", "created_at"),
    sqlite_autoincrement=True,
)

usage = Table(
    "marsql_usage",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    Column("day", Date, nullable=False),
    Column("owner", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("questions", BigInteger, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    UniqueConstraint("day", "owner", "user_id", name="marsql_usage_once"),
)

jobs = Table(
    "marsql_jobs",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    # The Answer gets the same id.
    Column("id", Text, nullable=False, unique=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("owner", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("attributes", Text, nullable=False),
    Column("database", Text, nullable=False),
    # A digest of the key with its owner and user. Null once a later job has taken the key over.
    Column("idempotency_key", Text, unique=True),
    # JSON: the Question.
    Column("question", Text, nullable=False),
    Column("status", Text, nullable=False),
    # When its lease was last renewed, or when it ended, in seconds on the store's own clock.
    Column("touched_at", Double, nullable=False),
    # Set when it succeeds, so that the job and the rows in it are deleted with the answer.
    Column("answer", Text, ForeignKey(answers.c.id, ondelete="CASCADE")),
    # JSON: the Answer, or the Notice of why there is none.
    Column("outcome", Text),
    Index("marsql_jobs_by_answer", "answer"),
    Index("marsql_jobs_by_age", "touched_at"),
)
