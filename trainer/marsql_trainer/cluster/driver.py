"""The job's entrypoint: check the cluster, run OpenRLHF, and make what it saves servable."""

import asyncio
import logging
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from marsql_core.contracts.errors import MarsqlError, Unavailable
from marsql_trainer.cluster import checks, output
from marsql_trainer.cluster.manifest import Manifest
from marsql_trainer.cluster.processes import run_until_parent_ends
from marsql_trainer.plan import Plan


def main() -> None:
    manifest = Manifest.read()
    plan = manifest.plan
    ray.init(logging_level=logging.WARNING)
    try:
        with output.claimed(plan):
            _check_cluster(manifest)
            output.record(plan)
            print(f"The checks passed. Running: {shlex.join(manifest.command)}")
            _train(plan, manifest.command)
    except MarsqlError as error:
        ray.shutdown()  # which relays what the workers wrote, so that the cause is the last line
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    print(f"The model is in {plan.out}.")


def _check_cluster(manifest: Manifest) -> None:
    plan = manifest.plan
    known = ray.nodes()  # type: ignore[no-untyped-call]
    nodes = [node for node in known if node["Alive"] and node["Resources"].get("GPU")]
    checks.check_gpus(plan, [int(node["Resources"]["GPU"]) for node in nodes])
    with tempfile.NamedTemporaryFile(dir=plan.out) as marker:
        for node in nodes:
            _check_on(node, plan, Path(marker.name))
    if manifest.gold_checks:
        asyncio.run(checks.check_databases(manifest.gold_checks))
    free = ray.available_resources()  # type: ignore[no-untyped-call]
    if free.get("GPU", 0) < plan.tuning.nodes * plan.tuning.gpus:
        print("Other jobs hold the GPUs. This one will wait for them.")


def _check_on(node: dict[str, Any], plan: Plan, marker: Path) -> None:
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    check = ray.remote(checks.check_node).options(num_cpus=0, scheduling_strategy=there)
    try:
        ray.get(check.remote(plan, marker))
    except RayTaskError as failure:
        if not isinstance(cause := failure.cause, MarsqlError):
            raise
        raise type(cause)(f"On the node {node['NodeManagerHostname']}: {cause}") from None


def _train(plan: Plan, command: list[str]) -> None:
    with output.kept_servable(plan):
        # OpenRLHF's GRPO asks Ray for GPUs. Its SFT knows no Ray, so it is sent to where they are.
        status = (
            run_until_parent_ends(command)
            if plan.objective == "grpo"
            else _run_on_gpus(plan, command)
        )
    if status:
        raise Unavailable(f"OpenRLHF failed with exit status {status}. The job's log says why.")
    # DeepSpeed's launcher reports success when a signal has killed the process that it started.
    if not output.has_model(plan):
        raise Unavailable("OpenRLHF ended before it saved the model. The job's log says why.")


def _run_on_gpus(plan: Plan, command: list[str]) -> int:
    run = ray.remote(run_until_parent_ends).options(num_gpus=plan.tuning.gpus, max_retries=0)
    try:
        return ray.get(run.remote(command))
    except RayError as error:
        raise Unavailable(f"The node that trained was lost ({type(error).__name__}).") from error


if __name__ == "__main__":
    main()
