"""Alembic runs this, on the connection that holds the store's lock."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="marsql_version")
context.run_migrations()
