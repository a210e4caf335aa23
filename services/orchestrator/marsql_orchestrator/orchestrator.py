"""Turns a Question into an Answer."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback, Question, Suggestion
from marsql_core.contracts.choices import Choices, Method
from marsql_core.contracts.data import Notice, Page
from marsql_core.contracts.errors import (
    DeadlineExceeded,
    MarsqlError,
    SettingsError,
    StoreUnavailable,
    Unavailable,
)
from marsql_core.contracts.jobs import AGENTS, AgentName, Job
from marsql_core.contracts.ports import Agent, AgentSetup, Listener, Sandbox, Setup
from marsql_core.contracts.results import Query, Result, SandboxQuery
from marsql_core.contracts.schema import Database, Schema
from marsql_core.contracts.users import User
from marsql_core.http.sent_queries import execute_reported
from marsql_core.methods.choices import choose, jobs_for, resolve_choices, without_default_verifier
from marsql_core.methods.recipe import RECIPES
from marsql_core.settings.sections import Limits, PipelineSettings
from marsql_orchestrator import metrics
from marsql_orchestrator.admission import AdmissionQueue
from marsql_orchestrator.answering import ReceivedQuestion, from_memory, from_model
from marsql_orchestrator.context import Agents
from marsql_orchestrator.curation import Curation
from marsql_orchestrator.deadline import Deadline, Until
from marsql_orchestrator.following import with_last_outcome
from marsql_orchestrator.history import History
from marsql_orchestrator.ledger import Entry, Ledger
from marsql_orchestrator.store.owners import OPERATOR, Audience, Owner
from marsql_orchestrator.suggestions import Suggestions
from marsql_orchestrator.summarising import with_summary
from marsql_orchestrator.tasks import TaskWriter

T = TypeVar("T")

SERVER_TIMEOUT_S = 120.0
PROBE_S = 3.0


class Orchestrator:
    def __init__(
        self,
        sandbox: Sandbox,
        agents: Agents,
        defaults: PipelineSettings,
        limits: Limits,
        history: History | None = None,
        watched: bool = False,
        user: User | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        """`user` is the one who asks, where a question names none."""
        self._user = user
        self._default_timeout_s = limits.question_timeout_s or (
            None if watched else SERVER_TIMEOUT_S
        )
        self._history = history
        self.keeps_history = history is not None
        self.ledger = ledger or Ledger()
        self._sandbox = sandbox
        self.agents = agents
        self._defaults = defaults
        self._limits = limits
        self._tasks = TaskWriter()
        self._suggestions = Suggestions(sandbox, history, self.ledger)
        self.admission = AdmissionQueue(limits)

    @property
    def history(self) -> History:
        if self._history is None:
            raise SettingsError("No history or feedback is kept, because store.enabled is false.")
        return self._history

    @property
    def curation(self) -> Curation:
        return Curation(self.history, self.ledger, self._limits)

    async def ready(self) -> list[str]:
        """A question needs no grounding, validation or store, so their loss only degrades it."""

        async def optional(name: str, probe: Awaitable[list[str] | None]) -> list[str]:
            try:
                async with asyncio.timeout(PROBE_S):
                    return await probe or []
            except (MarsqlError, TimeoutError) as error:
                return [f"Without {name}: {str(error) or 'it does not answer.'}"]

        agents = self.agents
        probes = [self._sandbox.ready(), agents.generator.ready()]
        probes += [
            optional("grounding", agents.grounder.ready()),
            optional("validation", agents.validator.ready()),
        ]
        probes += [optional("the store", self._history.store.check())] if self._history else []
        try:
            async with asyncio.timeout(PROBE_S + 1):
                found = await all_of(probes)
        except TimeoutError:
            raise Unavailable("The sandbox, generation or its engine does not answer.") from None
        return list(dict.fromkeys(problem for problems in found for problem in problems))

    async def setup(self, method: Method) -> Setup:
        chosen = self._defaults.model_copy(update=method.model_dump(exclude_none=True))
        writer = await self.agents.generator.setup(RECIPES[chosen.recipe].writer)
        choices = await self._choose(chosen, writer)
        return Setup(
            choices=choices,
            query_timeout_s=self._limits.query_timeout_s,
            agents={job: await self.setup_of(job) for job in jobs_for(choices)},
        )

    async def setup_of(self, job: Job) -> AgentSetup:
        agents: dict[AgentName, Agent] = {
            "grounding": self.agents.grounder,
            "generation": self.agents.generator,
            "validation": self.agents.validator,
        }
        return await agents[AGENTS[job]].setup(job)

    async def databases(self) -> list[Database]:
        return await _in_time(self._sandbox.databases())

    async def schema(self, database: str) -> Schema:
        return await _in_time(self._sandbox.schema(database))

    async def suggestions(
        self, database: str, user: User | None = None, owner: Owner = OPERATOR
    ) -> Page[Suggestion]:
        self._limits.enforce_on_user(user := user or self._user)
        found = self._suggestions.of(await self.schema(database), user, owner.acting_for(user))
        return Page(items=await _in_time(found))

    async def execute(self, query: Query, owner: Owner = OPERATOR) -> Result:
        query = query.replace(user=query.user or self._user)
        self._limits.enforce_on_user(query.user)
        seconds = min(
            query.timeout_s or self._limits.query_timeout_s, self._limits.max_query_timeout_s
        )
        owner, hinted = owner.acting_for(query.user), SandboxQuery(**query.model_dump(), hints=True)
        async with self.ledger.entry(owner, "execute", query.database, query.sql) as entry:
            result = await _in_time(execute_reported(self._sandbox, hinted), seconds)
            entry.outcome = result.status
        return result

    async def feedback(
        self, answer_id: str, feedback: Feedback, owner: Owner = OPERATOR
    ) -> KeptFeedback:
        return await self.history.feedback(owner, answer_id, feedback)

    async def ask(
        self,
        question: Question,
        listener: Listener | None = None,
        owner: Owner = OPERATOR,
        answer_id: str | None = None,
        on_admitted: Callable[[], None] = lambda: None,
    ) -> Answer:
        """`on_admitted` is called once the question is past all that could refuse it at once."""
        with metrics.counting_failures():
            question = question.replace(user=question.user or self._user)
            self._limits.enforce_on_user(question.user)
            chosen = resolve_choices(question, self._defaults, self._limits)
            owner, answer_id = owner.acting_for(question.user), answer_id or uuid.uuid4().hex
            about = question.model_dump(include={"database", "question", "evidence"})
            with self.admission.arrival(question.database):
                async with self.ledger.entry(owner, "ask", answer_id=answer_id, **about) as entry:
                    received = await self._receive(answer_id, question, listener or _ignore, entry)
                    with self.admission.place():
                        on_admitted()
                        answer = await self._answer(received, chosen, owner)
                    entry.outcome = answer.status
        metrics.count_answer(answer)
        return answer if question.include_trajectories else answer.replace(trajectories=None)

    async def _receive(
        self, answer_id: str, question: Question, listener: Listener, entry: Entry
    ) -> ReceivedQuestion:
        deadline = Deadline(question.timeout_s or self._default_timeout_s)
        reading = self._sandbox.schema(question.database)
        schema = await _early(reading, deadline, "the database's schema was not read")
        return ReceivedQuestion(
            answer_id, question, schema, self._sandbox, deadline, listener, entry.spent
        )

    async def _answer(
        self, received: ReceivedQuestion, chosen: PipelineSettings, owner: Owner
    ) -> Answer:
        await self._recall(received, owner)
        answer = await from_memory(received) or await self._from_model(received, chosen)
        if received.question.summary:
            answer = await with_summary(received, answer, self.agents.validator)
        return await self._keep(received, answer, owner)

    async def _audience(self, received: ReceivedQuestion) -> Audience:
        question, names = received.question, received.schema.row_attributes
        return await self.history.audience(question.database, question.user, names)

    async def _recall(self, received: ReceivedQuestion, owner: Owner) -> None:
        question = received.question
        follows_up = question.conversation_id or question.follows
        if follows_up and not self._history:
            message = "No conversation is kept, because store.enabled is false."
            received.warnings.append(Notice(code=StoreUnavailable.code, message=message))
        if self._history and (question.memory or follows_up):
            try:
                async with received.deadline.allow(Until.RECALL):
                    audience = await self._audience(received)
                    received.recalled = await self._history.recall(question, owner, audience)
            except (StoreUnavailable, TimeoutError) as error:
                received.warnings.append(
                    _store_lost("Memory and the conversation were not used.", error)
                )

    async def _from_model(self, received: ReceivedQuestion, chosen: PipelineSettings) -> Answer:
        deadline = received.deadline
        naming = self.agents.generator.setup(RECIPES[chosen.recipe].writer)
        writer = await _early(naming, deadline, "the model's engine did not answer")
        if writer.model.embedded:
            deadline.seconds = received.question.timeout_s or self._limits.question_timeout_s
        async with self.admission.turn(deadline):
            choices = await self._choose(chosen, writer)
            received.recalled = replace(
                received.recalled, earlier=await with_last_outcome(received)
            )
            task = self._tasks.task(received, chosen.state_date, writer.conversational)
            return await from_model(received, task, self.agents, choices, writer.model)

    async def _choose(self, chosen: PipelineSettings, writer: AgentSetup) -> Choices:
        choices, can = choose(chosen, writer.guided, writer.conversational), writer.model.abilities
        voting = without_default_verifier(choices, chosen)
        # The verifier is mostly the same model, so only then is it worth a call to find out.
        if voting != choices and can and not can.probabilities:
            with suppress(MarsqlError, TimeoutError):  # which the stage reports in its turn
                async with asyncio.timeout(PROBE_S):
                    can = (await self.agents.validator.setup()).model.abilities
                return voting if can and not can.probabilities else choices
        return choices

    async def _keep(self, received: ReceivedQuestion, answer: Answer, owner: Owner) -> Answer:
        if self._history:
            try:
                audience = await self._audience(received)
                await self._history.keep(owner, answer, received.recalled.earlier, audience)
            except StoreUnavailable as error:
                lost = _store_lost("This answer was not kept.", error)
                return answer.replace(warnings=[*answer.warnings, lost])
        return answer


def _store_lost(effect: str, error: Exception) -> Notice:
    cause = str(error) or "The store did not answer in time."
    return Notice(code=StoreUnavailable.code, message=f"{effect} {cause}")


async def _early(call: Awaitable[T], deadline: Deadline, cause: str) -> T:
    try:
        async with deadline.allow(Until.GENERATION):
            return await call
    except TimeoutError:
        raise deadline.exceeded(cause) from None


async def _in_time(call: Awaitable[T], own_seconds: float = 0) -> T:
    """A call that is only passed on to the sandbox must end too, if that is frozen."""
    try:
        async with Deadline(own_seconds + SERVER_TIMEOUT_S).allow(Until.ANSWER):
            return await call
    except TimeoutError:
        raise DeadlineExceeded("The sandbox did not answer in time.") from None


def _ignore(_: object) -> None:
    pass
