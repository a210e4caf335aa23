"""What must hold on the cluster before a GPU is taken."""

import asyncio
import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import aclosing
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import hf_hub_download

from marsql_core.contracts.errors import InputError, Unavailable
from marsql_core.contracts.results import SandboxQuery
from marsql_core.http.clients import SandboxClient
from marsql_trainer.cluster.manifest import (
    OPENRLHF,
    SANDBOX_TOKEN,
    SANDBOX_URL,
    WANDB_KEY,
    GoldCheck,
    runs_sql,
)
from marsql_trainer.plan import Plan

QUERIES_AT_ONCE = 64


def check_gpus(plan: Plan, by_node: Sequence[int]) -> None:
    """Ray would wait for ever for GPUs that the cluster does not have."""
    needed = plan.tuning.nodes * plan.tuning.gpus
    on_one_node = plan.objective == "sft"
    found = max(by_node, default=0) if on_one_node else sum(by_node)
    if found < needed:
        raise InputError(
            f"The job needs {needed} GPUs{' on one node' * on_one_node}, and the cluster has "
            f"{found}. Add workers, or set training.gpus and training.nodes."
        )


def check_node(plan: Plan, marker: Path) -> None:
    """Runs on each node with a GPU. The driver has just written `marker`."""
    _check_openrlhf()
    if not marker.exists():
        raise InputError(f"{plan.out} is not the same folder as on other nodes. All must share it.")
    try:
        tempfile.TemporaryFile(dir=plan.out).close()
    except OSError as error:
        raise InputError(f"Cannot write to {plan.out}: {error.strerror}.") from None
    _check_model(plan)
    if plan.tuning.tracker == "wandb" and not os.environ.get(WANDB_KEY):
        raise InputError(f"Weights & Biases needs a key: export {WANDB_KEY}, and submit again.")
    if runs_sql(plan):
        asyncio.run(_check_sandbox())


async def check_databases(gold_checks: Sequence[GoldCheck]) -> None:
    """Against other data, every rollout would be scored as wrong."""
    async with aclosing(_sandbox()) as sandbox:
        served = {database.name for database in await sandbox.databases()}
        if absent := sorted({gold.database for gold in gold_checks} - served):
            more = f" and {len(absent) - 10} more" * (len(absent) > 10)
            raise InputError(f"The sandbox lacks the databases {', '.join(absent[:10])}{more}.")
        for start in range(0, len(gold_checks), QUERIES_AT_ONCE):
            some = gold_checks[start : start + QUERIES_AT_ONCE]
            queries = [SandboxQuery(database=w.database, sql=w.sql, max_rows=0) for w in some]
            for gold, result in zip(some, await sandbox.execute_batch(queries), strict=True):
                if result.fingerprint != gold.fingerprint:
                    outcome = result.error.message if result.error else "it gives other rows"
                    raise InputError(
                        f"The sandbox's {gold.database} is not the database that the data was "
                        f"prepared on. It was asked {gold.sql!r}: {outcome}"
                    )


def _sandbox() -> SandboxClient:
    return SandboxClient(os.environ[SANDBOX_URL], os.environ.get(SANDBOX_TOKEN))


async def _check_sandbox() -> None:
    try:
        async with aclosing(_sandbox()) as sandbox:
            problems = await sandbox.ready()
    except Unavailable as error:
        raise Unavailable(f"{error} Check --sandbox-url and training.sandbox_token.") from None
    if problems:
        raise Unavailable(f"The sandbox is not ready: {' '.join(problems)}")


def _check_openrlhf() -> None:
    try:
        found = version("openrlhf")
    except PackageNotFoundError:
        found = "none"
    if found != OPENRLHF:
        raise InputError(f"The job needs OpenRLHF {OPENRLHF}, and this node has {found}.")


def _check_model(plan: Plan) -> None:
    config, needed = _model_config(plan.model), plan.tuning.context_tokens
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    most = config.get("max_position_embeddings", needed) * rope.get("factor", 1)
    if plan.objective == "grpo" and most < needed:
        raise InputError(
            f"{plan.model} reads {most:,.0f} tokens, so vLLM would refuse episodes of {needed:,}. "
            "Lower training.prompt_tokens or training.response_tokens."
        )


def _model_config(model: str) -> dict[str, Any]:
    try:
        is_folder = Path(model).is_absolute()
        path = Path(model, "config.json") if is_folder else hf_hub_download(model, "config.json")
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, httpx.HTTPError):
        raise InputError(
            f"The model {model} is neither the absolute path of a checkpoint on this node, nor "
            "one that it can get from the hub."
        ) from None
