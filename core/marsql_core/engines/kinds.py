"""The kinds of engine. `pyproject.toml` registers ours: `http` and `embedded`."""

from collections.abc import Callable

from marsql_core.engines.port import Engine
from marsql_core.registry import Registry
from marsql_core.settings.sections import EngineSettings

ENGINES = Registry[Callable[[EngineSettings], Engine]]("engines", Callable)  # type: ignore[arg-type]


def open_engine(settings: EngineSettings) -> Engine:
    with ENGINES.blaming(settings.engine_kind):
        return ENGINES[settings.engine_kind](settings)
