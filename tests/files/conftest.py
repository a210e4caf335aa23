import json
from contextlib import closing

import pytest

from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sources import locate
from tests.sandbox.conftest import open_sandbox  # noqa: F401
from tests.sandbox.engines.engines import read


@pytest.fixture
def table(tmp_path):
    """Reads a file, or writes one of this text first. Gives a Result with its warnings."""

    def load(given, name="orders.csv", sql=None, limits=None, **files):
        path = tmp_path / name
        if isinstance(given, str | bytes):
            path.write_bytes(given.encode() if isinstance(given, str) else given)
        settings = DatabaseSettings(url=str(path), files=files)
        source = locate("db", settings, Limits(**limits or {}), lambda: tmp_path / "cache")
        with closing(source.kind.connection_class(source)) as connection:
            result = read(connection, sql or f"FROM {json.dumps(path.stem)}")
            assert result.ok, result.error
            warnings = [{"code": c.code, "message": c.message} for c in connection.caveats(None)]
        return type(result).model_validate(result.model_dump() | {"warnings": warnings})

    return load
