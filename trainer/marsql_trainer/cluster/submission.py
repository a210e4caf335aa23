"""From a plan and its data to a job on the cluster."""

import json
import os
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import httpx

from marsql_core.contracts.errors import InputError
from marsql_core.prompting.styles import CHECKPOINT_STYLE
from marsql_trainer.checkpoint import write_style
from marsql_trainer.cluster import manifest
from marsql_trainer.cluster.commands import command
from marsql_trainer.cluster.jobs import Jobs
from marsql_trainer.cluster.manifest import GoldCheck, Manifest, runs_sql
from marsql_trainer.cluster.rows import Example, scheduled, write_rows
from marsql_trainer.plan import Plan
from marsql_trainer.problems import TrainingProblem

ENTRYPOINT = "python -m marsql_trainer.cluster.driver"
ENTRYPOINT_CPUS = 1
"""This keeps the driver off a head that takes no work, where CUDA's libraries may not load."""
AGENT_FILE = "from marsql_trainer.cluster.agent import AgentExecutor\n"
MASK = "***"


@dataclass(frozen=True)
class Submission:
    manifest: Manifest
    folder: Path
    """The job's working directory."""
    variables: dict[str, str] = field(repr=False)

    def shown(self) -> str:
        """What Ray is asked to run, and what that runs in turn, with no secret."""
        masked = {name: _masked(name, value) for name, value in self.variables.items()}
        submit = [
            *("ray", "job", "submit", "--submission-id", self.manifest.name),
            *("--working-dir", str(self.folder)),
            *("--entrypoint-num-cpus", str(ENTRYPOINT_CPUS)),
            *("--runtime-env-json", json.dumps({"env_vars": masked})),
            *("--", *ENTRYPOINT.split()),
        ]
        return (
            f"# The job:\n{_a_flag_a_line(submit)}\n\n"
            f"# Once its checks pass, it runs:\n{_a_flag_a_line(self.manifest.command)}"
        )


def check_cluster(address: str) -> None:
    Jobs(address).check()


def check_plan(plan: Plan, sandbox_url: str | None) -> None:
    """Refuse what this backend cannot run. It needs no data, so it can precede preparing any."""
    command(plan, name="", held_out=False)
    if not plan.out.is_absolute():
        raise InputError(f"--out is a folder on the cluster, so {plan.out} must be absolute.")
    if runs_sql(plan) and not sandbox_url:
        raise InputError(
            "Rollouts run SQL: name a sandbox that the cluster can reach, with --sandbox-url."
        )


def stage(
    plan: Plan,
    folder: Path,
    train: Sequence[Example],
    held_out: Sequence[Example],
    sandbox_url: str | None,
    sandbox_token: str | None,
) -> Submission:
    """Fill `folder` with all that the job needs. It holds no secret."""
    check_plan(plan, sandbox_url)
    if not train:
        raise InputError("Nothing is left to train on.")
    name = f"{plan.objective}-{plan.job}-{datetime.now(UTC):%m%d-%H%M}-{secrets.token_hex(2)}"
    shipped_style = plan.style.replace(folder=Path(CHECKPOINT_STYLE))
    told = Manifest(
        name=name,
        plan=plan.replace(style=shipped_style),
        command=command(plan, name, bool(held_out)),
        gold_checks=_gold_checks([*train, *held_out]) if runs_sql(plan) else [],
    )
    write_style(folder, plan)
    write_rows(folder / manifest.TRAIN, scheduled(plan, train))
    write_rows(folder / manifest.HELD_OUT, held_out)
    (folder / manifest.AGENT).write_text(AGENT_FILE)
    (folder / manifest.MANIFEST).write_text(told.model_dump_json(indent=2), "utf-8")

    variables: dict[str, str | None] = {}
    if runs_sql(plan):
        variables |= {manifest.SANDBOX_URL: sandbox_url, manifest.SANDBOX_TOKEN: sandbox_token}
    if plan.tuning.tracker == "wandb":
        variables |= {key: os.environ.get(key) for key in (manifest.WANDB_KEY, "WANDB_BASE_URL")}
    return Submission(told, folder, {key: value for key, value in variables.items() if value})


def submit(address: str, submission: Submission) -> str:
    """Start the job, and return its name."""
    jobs, told = Jobs(address), submission.manifest
    runtime_env = {"working_dir": jobs.upload(submission.folder), "env_vars": submission.variables}
    jobs.start(
        told.name,
        str(told.plan.out),
        entrypoint=ENTRYPOINT,
        entrypoint_num_cpus=ENTRYPOINT_CPUS,
        runtime_env=runtime_env,
    )
    return told.name


def _gold_checks(examples: Sequence[Example]) -> list[GoldCheck]:
    """One for each database; if it can be helped, not one whose result changes with the clock."""
    problems = [example for example in examples if isinstance(example, TrainingProblem)]
    problems.sort(key=lambda p: not any(word in p.sql.lower() for word in ("now", "current_")))
    last = {problem.database: problem for problem in problems}
    return [GoldCheck(database=db, sql=p.sql, fingerprint=p.fingerprint) for db, p in last.items()]


def _masked(name: str, value: str) -> str:
    if name in (manifest.SANDBOX_TOKEN, manifest.WANDB_KEY):
        return MASK
    url = httpx.URL(value)
    return str(url.copy_with(userinfo=MASK.encode())) if url.userinfo else value


def _a_flag_a_line(words: Sequence[str]) -> str:
    return " ".join(
        ("\\\n  " if word.startswith("--") else "") + shlex.quote(word) for word in words
    )
