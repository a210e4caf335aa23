"""The dialect that a schema names. Looking one up imports its declaration, and no driver."""

from marsql_core.registry import Registry
from marsql_core.sql.dialect import Dialect

DIALECTS = Registry[Dialect]("databases", Dialect)
