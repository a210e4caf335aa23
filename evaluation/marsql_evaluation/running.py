"""Asking a pipeline every question of a file, so that a kill loses nothing."""

import asyncio
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.choices import Method
from marsql_core.contracts.errors import InputError, MarsqlError, StoreUnavailable, Unavailable
from marsql_core.contracts.ports import Pipeline
from marsql_evaluation.execution import Testbed, worker_was_lost
from marsql_evaluation.marking import mark, with_gold_columns
from marsql_evaluation.records import Example, Metric, Record
from marsql_evaluation.runs import Header, Journal

Numbered = tuple[int, Example]
"""An example, after its place in its file."""

PAUSES_S = (1.0, 5.0)
"""Before the second and the third try of a question."""
GIVE_UP_AFTER = 3
"""This many questions in a row that fail every try mean that the outage is not a brief one."""
_DEGRADED = {
    "grounding_unavailable",
    "validation_unavailable",
    "critic_unavailable",
    "fixer_unavailable",
    "values_unavailable",
    "trajectories_failed",
    "deadline",
}
_DERIVED: dict[str, Any] = {
    "conversational": True,
    "model": {"abilities", "thinking_tokens", "samples_together"},
}
"""These follow from the rest, or hold a timing, which would keep a run from resuming."""


async def settings_of(
    pipeline: Pipeline, chosen: Mapping[str, Any], examples: Sequence[Example]
) -> dict[str, Any]:
    """All that can change an answer. A run always has a seed, so that it can be repeated."""
    method = Method(**{name: chosen.get(name) for name in Method.model_fields})
    setup = await pipeline.setup(method)
    choices = setup.choices.replace(**chosen)
    databases = sorted({example.database for example in examples})
    return {
        "choices": choices.replace(seed=choices.seed or 0).model_dump(exclude_defaults=True),
        **setup.model_dump(exclude={"choices": True, "agents": {"__all__": _DERIVED}}),
        "schemas": {name: (await pipeline.schema(name)).version for name in databases},
    }


def request_fields(header: Header) -> dict[str, Any]:
    choices = header.settings["choices"]
    fields = {name: choices[name] for name in choices.keys() & Question.model_fields.keys()}
    return fields | {"memory": header.memory}


def resume(journal: Journal, header: Header) -> list[int]:
    """Begin the run, or check that it is the one in the file. Returns the questions left."""
    earlier = journal.earlier
    if earlier is None:
        journal.append(header)
        return list(range(header.planned))
    compared = {"questions_hash", "oracle_schema", "memory", "settings"}
    then, now = (
        each.model_dump(mode="json", include=compared) for each in (earlier.header, header)
    )
    # An extended run may reach databases that the earlier part did not.
    versions = then["settings"].get("schemas", {}), now["settings"].get("schemas", {})
    then["settings"]["schemas"], now["settings"]["schemas"] = (
        versions[1] | versions[0],
        versions[0] | versions[1],
    )
    for job, agent in now["settings"].get("agents", {}).items():
        _align_precision(then["settings"].get("agents", {}).get(job, {}), agent)
    if changes := list(_differences(then, now)):
        raise InputError(
            f"{earlier.path} was begun differently: {'; '.join(changes)}. "
            "Restore that, or give another --out."
        )
    if header.planned > earlier.header.planned:
        journal.append(header.replace(created_at=earlier.header.created_at))
    done = {record.index for record in earlier.records}
    # Those that failed before go last, so that they cannot keep the rest from being asked.
    reached = max(done, default=0)
    return sorted(set(range(header.planned)) - done, key=lambda index: (index < reached, index))


def conversations(examples: Sequence[Example], left: Sequence[int]) -> list[list[Numbered]]:
    """Those that hold the questions left, each from its first turn. A lone question is one too."""
    whole: dict[int, list[Numbered]] = {}
    for index, example in enumerate(examples):
        whole.setdefault(index - len(example.earlier), []).append((index, example))
    firsts = dict.fromkeys(index - len(examples[index].earlier) for index in left)
    return [whole[first] for first in firsts]


def _align_precision(then: dict[str, Any], now: dict[str, Any]) -> None:
    """The precision that a model ran in counts, and not whether a setting or `auto` chose it."""
    chosen = then.get("sampling", {}).pop("dtype", None)
    now["sampling"].pop("dtype", None)
    if then.get("model", {}).get("embedded") and "dtype" not in then["model"]:
        # The first release did not record it, and had no int8.
        current = now["model"]["dtype"]
        then["model"]["dtype"] = chosen or ("float32" if current == "int8" else current)


def _differences(then: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            yield from _differences(then.get(key), now.get(key), f"{name}.{key}")
    elif then != now:
        yield f"{name.removeprefix('.settings').lstrip('.')} was {then!r} and is {now!r}"


@dataclass(frozen=True)
class Runner:
    pipeline: Pipeline
    testbed: Testbed
    journal: Journal
    fields: Mapping[str, Any]
    """Sent with every question."""
    on_done: Callable[[Record], None]
    has_gold: bool
    """Of any question in the file. Without it, a question with none is not one to decline."""

    async def run(self, todo: Sequence[Sequence[Numbered]], concurrency: int) -> None:
        """Each conversation is kept whole or not at all.

        Raises `Unavailable` if an outage left some questions undone.
        """
        waiting = iter(todo)
        lost: dict[int, MarsqlError] = {}
        left, in_a_row = sum(map(len, todo)), 0

        async def lane() -> None:
            nonlocal left, in_a_row
            for turns in waiting:
                number = turns[0][0] + 1
                try:
                    records = await self._persist(turns)
                except InputError as error:
                    raise type(error)(f"Question {number}: {error}") from None
                except MarsqlError as error:
                    lost[number] = error
                    in_a_row += 1
                else:
                    for record in records:
                        self.journal.append(record)
                        self.on_done(record)
                    left, in_a_row = left - len(records), 0
                if in_a_row >= GIVE_UP_AFTER:
                    return

        await all_of(lane() for _ in range(concurrency))
        if lost:
            causes = " ".join(f"Question {number}: {lost[number]}" for number in sorted(lost)[:3])
            undone = f"{left:,} questions are not done"
            raise Unavailable(f"{undone}. {causes} Run the same command again to finish them.")

    async def _persist(self, turns: Sequence[Numbered]) -> list[Record]:
        for pause in PAUSES_S:
            try:
                return await self._attempt(turns)
            except InputError:
                raise
            except MarsqlError:
                await asyncio.sleep(pause)
        return await self._attempt(turns)

    async def _attempt(self, turns: Sequence[Numbered]) -> list[Record]:
        """A follow-up is given the pipeline's own earlier answers, as a user's would be."""
        conversation = f"eval-{uuid.uuid4().hex}" if turns[1:] else None
        return [await self._ask(index, example, conversation) for index, example in turns]

    async def _ask(self, index: int, example: Example, conversation: str | None) -> Record:
        # The gold query is not among these fields, so it cannot reach a prompt.
        question = Question.checked(
            database=example.database,
            question=example.question,
            evidence=example.evidence,
            conversation_id=conversation,
            include_trajectories=True,
            max_rows=0,
            **self.fields,
        )
        answer = await self.pipeline.ask(question)
        _require_full_strength(answer, self.fields["memory"] or conversation is not None)
        record = Record(
            index=index,
            example=example,
            sql=answer.sql,
            source=answer.source,
            trajectories=answer.trajectories or [],
            confidence=answer.confidence,
            grounding=answer.grounding,
            warnings=answer.warnings,
            usage=answer.usage,
        )
        # Marked now, so that a report needs nothing but the run file.
        for metric in get_args(Metric) if self.has_gold else ():
            [record] = await mark(self.testbed, [record], metric)
        return await with_gold_columns(self.testbed, record)


def _require_full_strength(answer: Answer, needs_store: bool) -> None:
    """An answer given without part of the pipeline would measure the outage, not the model."""
    for warning in answer.warnings:
        if warning.code in _DEGRADED or (needs_store and warning.code == StoreUnavailable.code):
            raise Unavailable(warning.message)
    if any(worker_was_lost(trajectory.result) for trajectory in answer.trajectories or []):
        raise Unavailable("A sandbox worker died.")
