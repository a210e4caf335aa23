"""Carrying out a plan: hands the trainer its sandbox and agents, and tells the user how it goes."""

import asyncio
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from marsql.assembly import Assembly
from marsql.cli.display import counted, err, plain
from marsql.cli.progress import counting
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import WRITERS, Job
from marsql_core.engines.embedded.checkpoint import find_checkpoint
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.http.clients import SandboxClient
from marsql_core.settings.sections import Settings
from marsql_evaluation.formats.questions import questions_hash, read_questions
from marsql_evaluation.records import Example
from marsql_trainer.builder import DatasetBuilder
from marsql_trainer.environment import Environment
from marsql_trainer.plan import Plan
from marsql_trainer.recorder import check_system_message, check_template
from marsql_trainer.retrying import RetryingSandbox
from marsql_trainer.workspace import Workspace, beside_checkpoint

SHOWN_FIGURES = ("loss", "eval_loss", "reward", "right", "bad_format", "unfinished", "turns")
SHOWN_DROPS = 10
CALLED_BY: dict[Job, str] = {
    "generation": "",
    "sql-r1": "--recipe sql-r1",
    "planner": "--recipe mats",
    "grounding": "--grounder agent",
    "validation": "--selector weighted",
    "critic": "--recipe mats",
    "fixer": "--recipe mats",
    "selector": "--recipe mats --selector tournament",
}


@dataclass(frozen=True)
class Training:
    plan: Plan
    settings: Settings
    questions: Path
    writer: Job
    skip_missing: bool
    dry_run: bool

    def here(self) -> None:
        remote = self.settings.training.sandbox_url is not None
        with self._assembled(remote) as (loop, assembly, examples):
            workspace = beside_checkpoint(self.plan)
            source = find_checkpoint(self.plan.model).folder
            builder = self._builder(assembly, examples, workspace, source)
            if self.dry_run:
                _show_data(builder, len(loop.run(builder.material()).train))
                print(builder.environment.plan.model_dump_json(indent=2))
                return

            from marsql_trainer.local.backend import train

            train(builder, source, loop, lambda count: _show_data(builder, count), _Steps())
        out, flags = self.plan.out, shlex.join(serving_flags(self.plan))
        err.print(plain(f"{out} has the trained model. Use it with {flags}"), soft_wrap=True)

    def on_cluster(self, tokenizer: str) -> None:
        from marsql_trainer.cluster import submission

        training, plan = self.settings.training, self.plan
        url = str(training.sandbox_url) if training.sandbox_url else None
        submission.check_plan(plan, url)
        if not self.dry_run:
            submission.check_cluster(str(training.ray_address))
        # The cluster may know its sandbox by a name that means nothing here.
        remote = training.sandbox_url is not None and not self.settings.databases
        with self._assembled(remote) as (loop, assembly, examples):
            workspace = self._for_cluster()
            builder = self._builder(assembly, examples, workspace, tokenizer)
            made = loop.run(builder.material())
            _show_data(builder, len(made.train))
        job = submission.stage(
            builder.environment.plan,
            workspace.folder / "job",
            made.train,
            made.held_out,
            url,
            self._token,
        )
        if self.dry_run:
            print(job.shown())
        else:
            print(name := submission.submit(str(training.ray_address), job))
            err.print(plain(f"Submitted. Watch it with: marsql train logs {name} --follow"))

    @property
    def _token(self) -> str | None:
        token = self.settings.training.sandbox_token
        return token.get_secret_value() if token else None

    @contextmanager
    def _assembled(self, remote: bool) -> Iterator[tuple[asyncio.Runner, Assembly, list[Example]]]:
        """TRL's loop is not async, so ours is entered for each call and lasts between them."""
        with asyncio.Runner() as loop:
            assembly = Assembly(self.settings)
            try:
                if remote:
                    url = str(self.settings.training.sandbox_url)
                    assembly.sandbox = assembly.own(SandboxClient(url, self._token))
                names = [database.name for database in loop.run(assembly.sandbox.databases())]
                if not names:
                    raise InputError("There is no database. Give --db-dir DIR or --db NAME=DB.")
                examples = read_questions(self.questions, None if names[1:] else names[0])
                loop.run(assembly.verify_databases({example.database for example in examples}))
                assembly.sandbox = RetryingSandbox(assembly.sandbox)
                yield loop, assembly, examples
            finally:
                loop.run(assembly.aclose())

    def _for_cluster(self) -> Workspace:
        """`--out` is not on this machine, so the data is prepared under marsql's home."""
        out = self.plan.out
        place = blake2b(f"{self.settings.training.ray_address} {out}".encode(), digest_size=4)
        workspace = Workspace(self.settings.home / "training" / f"{out.name}-{place.hexdigest()}")
        if not self.plan.resume:
            workspace.clear()
        return workspace

    def _builder(
        self, assembly: Assembly, examples: list[Example], workspace: Workspace, model: Path | str
    ) -> DatasetBuilder:
        plan = workspace.resumed(self.plan)
        try:
            tokenizer = Tokenizer.load(model)
        except (OSError, ValueError):
            fix = "If only the cluster has the model, name the one it came from with --tokenizer."
            raise InputError(f"Cannot load the tokenizer of {model}. {fix}") from None
        if plan.objective == "grpo" and plan.job == "generation" and not plan.style.inline:
            check_template(tokenizer)
        environment = Environment(plan, assembly.sandbox)
        check_system_message(tokenizer, environment.prompts)
        workspace.claim(plan, questions_hash(examples))
        return DatasetBuilder(
            environment,
            tokenizer,
            assembly.grounder,
            assembly.generator,
            self.writer,
            workspace,
            lambda what, total: counting(what, total, 0),
            examples,
            self.skip_missing,
        )


def serving_flags(plan: Plan) -> list[str]:
    """`--model` reaches every agent, so a model that does not write the queries gets an engine."""
    job, called = plan.job, CALLED_BY[plan.job].split()
    if job in WRITERS:
        return ["--model", str(plan.out), *called]
    own = [f"engines.{job}.model={plan.out}", f"agents.{job}.engine={job}"]
    return [*(f"--set={setting}" for setting in own), *called]


def _show_data(builder: DatasetBuilder, examples: int) -> None:
    for drop in builder.dropped[:SHOWN_DROPS]:
        err.print(plain(f"Question {drop.number} is dropped. {drop.message}"), soft_wrap=True)
    if reasons := Counter(drop.reason for drop in builder.dropped):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        report = builder.workspace.path("dropped")
        total = counted(len(builder.dropped), "question")
        err.print(plain(f"Dropped {total} ({counts}); {report} lists each."), soft_wrap=True)
    held = {
        example.database for example in builder.workspace.read("held-out-questions", Example) or []
    }
    aside = f", with {counted(len(held), 'database')} held out" if held else ""
    err.print(f"Training on {counted(examples, 'example')}{aside}.")


class _Steps:
    """A line for each step."""

    def __init__(self) -> None:
        self._first: tuple[int, float] | None = None

    def __call__(self, step: int, steps: int, figures: dict[str, float]) -> None:
        if self._first is None or step < self._first[0]:
            self._first = step, time.monotonic()
        parts = [f"{name} {figures[name]:.3g}" for name in SHOWN_FIGURES if name in figures]
        if parts and (timed := step - self._first[0]):
            seconds = (time.monotonic() - self._first[1]) / timed * (steps - step)
            parts.append(f"about {seconds / 60:.0f} min left")
        if parts:
            err.print(f"Step {step}/{steps}: {', '.join(parts)}", soft_wrap=True)
