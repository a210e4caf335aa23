"""The ports between marsql's parts, and what travels through them.

Each port has two forms: the plain object in its service, and the HTTP client in `clients`.
`ready` raises `Unavailable` if the part cannot do its work now, and otherwise lists whatever
it has to do without.
"""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Literal, Protocol

from pydantic import Field, JsonValue

from marsql_core.contracts.answers import (
    Answer,
    Candidate,
    ChosenReading,
    Critique,
    Feedback,
    Grounding,
    KeptFeedback,
    Progress,
    Question,
    Started,
    Suggestion,
    Trajectory,
    Turn,
)
from marsql_core.contracts.choices import Choices, Method
from marsql_core.contracts.data import Data, Notice, Page, PageQuery, Request, Tokens
from marsql_core.contracts.jobs import Job, Writer
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.results import Query, Result, SandboxQuery
from marsql_core.contracts.schema import Database, ForeignKey, IfAny, Schema
from marsql_core.contracts.users import User
from marsql_core.contracts.values import ExampleRequest, FoundValues, StoredValue, ValueSearch


class Readiness(Data):
    status: Literal["ok", "degraded"]
    problems: list[str]


class Catalogue(Protocol):
    async def ready(self) -> list[str]: ...

    async def databases(self) -> list[Database]: ...

    async def schema(self, database: str) -> Schema: ...


class Sandbox(Catalogue, Protocol):
    async def execute(self, query: SandboxQuery) -> Result: ...

    async def execute_batch(self, queries: Sequence[SandboxQuery]) -> list[Result]: ...

    async def find_values(self, search: ValueSearch) -> FoundValues: ...

    async def examples(self, request: ExampleRequest) -> Schema:
        """Those of the tables that have a row rule, with examples from the user's own rows."""


class Precedent(Request):
    """Another question, and the query that answered it."""

    question: str
    sql: str
    """Empty for a turn of a conversation that had no answer."""
    note: str = ""
    wrong: IfAny[bool] = False
    """The user marked this turn wrong, and gave no correction."""
    asked_back: IfAny[str] = ""
    """What the model asked the user in place of an answer."""
    rows: IfAny[str] = ""
    """The first of its result, as a prompt shows them. Only a conversation's last turn has any."""


class Task(Request):
    """A question as the agents see it."""

    database: str
    question: str
    evidence: str = ""
    instructions: IfAny[str] = ""
    """What holds for every question about the database."""
    earlier: list[Precedent] = []
    """The conversation that the question follows, oldest first."""
    examples: list[Precedent] = []
    """Confirmed answers to similar questions, the most similar first."""
    today: date | None = None
    affinity: str = ""
    """Calls with one key go to one engine, to share its prefix cache."""
    user: IfAny[User | None] = None
    """For the sandbox. No prompt shows it."""

    @property
    def background(self) -> str:
        """The evidence and the conversation, without which the question may mean nothing."""
        return "\n".join([self.evidence, *(turn.question for turn in self.earlier)]).strip()


class AgentSetup(Data):
    """All about an agent that can change its answers."""

    model: ModelInfo
    style: str
    guided: bool = False
    conversational: bool = False
    prompts: str
    """A digest of the style's switches and templates."""
    sampling: dict[str, JsonValue]
    """Where it is set to differ from the role's default."""


class Agent(Protocol):
    async def ready(self) -> list[str]: ...

    async def setup(self, job: Job | None = None) -> AgentSetup:
        """For one of the agent's jobs; by default its main one."""


class GroundingRequest(Request):
    """The order to ground a question."""

    task: Task
    grounder: Literal["agent", "ranker"]


class Relevance(Data):
    """The ranker's probabilities that the right query names a table, and each of its columns."""

    table: float
    columns: dict[str, float]


class Grounded(Data):
    grounding: Grounding
    """The most relevant table first."""
    relevance: dict[str, Relevance] = {}
    """For every column of the tables in `grounding`, kept or not. Empty if it has no idea."""
    answerable: float = 1.0
    """The ranker's probability that the question is about this database at all."""
    joins: dict[str, list[ForeignKey]] = {}
    """Keys among the kept tables that the database does not declare, by the table that refers."""
    values: list[StoredValue] = []
    """What the question mentions, in kept columns."""
    warnings: list[Notice] = []
    usage: Tokens = Tokens()


class Grounder(Agent, Protocol):
    async def ground(self, request: GroundingRequest) -> Grounded: ...


class Draft(Request):
    """A query that failed, or that the critic found fault with."""

    sql: str
    result: Result
    faults: list[Critique] = []


class Rollout(Request):
    """The order for one trajectory."""

    task: Task
    grounded_schema: Schema
    values: list[StoredValue] = []
    relevance: dict[str, Relevance] = {}
    number: int
    seed: int
    max_turns: int
    job: Literal[Writer, "fixer"] = "generation"
    greedy: bool = False
    may_decline: bool = True
    """A guided model may take the question for an order to change the data."""
    repair: bool = True
    hints: bool = True
    """Both are on unless `[pipeline]` switches them off."""
    draft: Draft | None = None
    """For the fixer."""


class Generator(Agent, Protocol):
    async def generate(self, rollout: Rollout, on_turn: Callable[[Turn], None]) -> Trajectory: ...


class ScoreRequest(Request):
    """Trajectories whose SQL runs, to be scored."""

    task: Task
    trajectories: list[Trajectory]
    used_schema: Schema | None = None
    """The tables that their queries read."""


class Scores(Data):
    scores: list[float | None]
    """One for each trajectory; None where the verifier could not judge it."""
    usage: Tokens = Tokens()


class CritiqueRequest(Request):
    """A query that runs, to be criticised."""

    task: Task
    grounded_schema: Schema
    values: list[StoredValue] = []
    sql: str
    result: Result


class Critiques(Data):
    critiques: list[Critique]
    warnings: list[Notice] = []
    usage: Tokens = Tokens()


class PickRequest(Request):
    """Candidates with different results, of which one is to go on."""

    task: Task
    rivals: list[Candidate]
    used_schema: Schema | None = None
    """The tables that their queries read."""


class Pick(Data):
    index: int | None
    """None if the selector named no rival."""
    warnings: list[Notice] = []
    usage: Tokens = Tokens()


class SummaryRequest(Request):
    """An answer to be put in words."""

    task: Task
    sql: str
    result: Result


class Summary(Data):
    text: str | None
    """None if the model wrote no sentence that the result bears out."""
    usage: Tokens = Tokens()


class Validator(Agent, Protocol):
    async def summarise(self, request: SummaryRequest) -> Summary: ...

    async def score(self, request: ScoreRequest) -> Scores: ...

    async def critique(self, request: CritiqueRequest) -> Critiques: ...

    async def pick(self, request: PickRequest) -> Pick: ...


class Setup(Data):
    """All about a pipeline that can change its answers."""

    choices: Choices
    agents: dict[Job, AgentSetup]
    query_timeout_s: float


Listener = Callable[[Started | Progress], None]


class Pipeline(Catalogue, Protocol):
    async def setup(self, method: Method) -> Setup: ...

    async def ask(self, question: Question, listener: Listener | None = None) -> Answer: ...

    async def execute(self, query: Query) -> Result: ...

    async def feedback(self, answer_id: str, feedback: Feedback) -> KeptFeedback: ...


class HistoryQuery(PageQuery):
    """Which past answers to list."""

    database: str | None = None
    conversation_id: str | None = None
    q: str | None = Field(None, max_length=200)
    """Words that must all be in the question or the query."""


class PublicApi(Protocol):
    """What `marsql.Client` and `marsql.connect` are both built on."""

    async def databases(self) -> list[Database]: ...

    async def schema(self, database: str) -> Schema: ...

    async def ask(
        self, question: Question, listener: Listener | None, idempotency_key: str | None
    ) -> Answer: ...

    async def execute(self, query: Query) -> Result: ...

    async def feedback(
        self, answer_id: str, feedback: Feedback, user: User | None
    ) -> KeptFeedback: ...

    async def choose(self, answer_id: str, chosen: ChosenReading, user: User | None) -> Answer: ...

    async def suggestions(self, database: str, user: User | None) -> Page[Suggestion]: ...

    async def answers(self, query: HistoryQuery, user: User | None) -> Page[Answer]: ...

    async def answer(
        self, answer_id: str, include_trajectories: bool, user: User | None
    ) -> Answer: ...

    async def delete_answer(self, answer_id: str, user: User | None) -> None: ...
