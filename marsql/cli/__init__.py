"""The `marsql` command."""

from marsql.cli.app import main

__all__ = ["main"]
