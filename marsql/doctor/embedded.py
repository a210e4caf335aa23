"""Whether a model could run in this process. Nothing is downloaded."""

import asyncio
from collections.abc import Collection
from contextlib import aclosing

from marsql.doctor.abilities import check_abilities
from marsql.doctor.findings import Caution, Check
from marsql_core.contracts.errors import ModelUnavailable, SettingsError
from marsql_core.contracts.jobs import RoleName
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.embedded.checkpoint import (
    ask_hub,
    find_checkpoint,
    is_on_disk,
    unavailable,
)
from marsql_core.engines.embedded.thread import require_torch
from marsql_core.settings.sections import DEFAULT_MODEL, Settings


async def check_embedded(settings: Settings, name: str, roles: Collection[RoleName]) -> Check:
    require_torch()
    engine = settings.engine(name)
    yield (found := await asyncio.to_thread(_model, engine.model or DEFAULT_MODEL))
    yield await asyncio.to_thread(_device, engine.device)
    if isinstance(found, str):
        async with aclosing(EmbeddedEngine(engine)) as loaded:
            yield f"It runs in {(await loaded.info()).dtype}."
            async for outcome in check_abilities(loaded, settings, name, roles):
                yield outcome


def _model(name: str) -> str | Caution | ModelUnavailable:
    try:
        if is_on_disk(name):
            return f"{name} is on this machine, in {find_checkpoint(name).folder}."
        ask_hub(name)
    except ModelUnavailable as error:
        return error
    except (OSError, ValueError) as error:
        return unavailable(name, str(error))
    return Caution(f"{name} is on the hub but not here, so the first question will download it.")


def _device(chosen: str | None) -> str:
    import torch

    from marsql_core.engines.embedded.hardware import best_device

    device = chosen or best_device()
    try:
        torch.zeros(1, device=device)
    except Exception as error:  # each backend that is missing has an exception of its own
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        fix = "Change the engine's `device`, or leave it out."
        raise SettingsError(f"torch cannot use the device {device} ({cause}). {fix}") from None
    return f"torch {torch.__version__} will run it on {device}."
