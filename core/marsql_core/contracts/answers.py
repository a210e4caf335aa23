"""The public contract of asking: a Question goes in and an Answer comes out."""

from datetime import date, datetime
from enum import StrEnum
from html import escape
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from marsql_core.contracts.data import Data, Notice, Request, Tokens
from marsql_core.contracts.results import NO_ROWS, Result, Status
from marsql_core.contracts.users import User
from marsql_core.registry import names

# The server checks a plug-in's name, since a client may not have that plug-in. OpenAPI lists them.
RecipeName = Annotated[str, Field(json_schema_extra=lambda s: s.update(enum=[*names("recipes")]))]
GrounderName = Literal["agent", "ranker", "none"]
SelectorName = Annotated[
    str, Field(json_schema_extra=lambda s: s.update(enum=[*names("selectors")]))
]
Stage = Literal[
    "grounding", "generation", "critique", "fixing", "validation", "selection", "summary"
]
Aspect = Literal["selection", "conditions", "joins", "ordering"]


class Question(Request):
    """Choices that are left out take the server's `[pipeline]` settings."""

    database: str = Field(max_length=1024)
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    evidence: str | None = None
    """Outside knowledge that the question relies on."""
    now: date | datetime | None = None
    """The date that the prompt gives as today's."""
    timeout_s: float | None = Field(None, gt=0)
    max_rows: int | None = Field(None, ge=0)
    include_trajectories: bool = False
    conversation_id: str | None = Field(None, pattern=r"^[A-Za-z0-9_.:-]{1,128}$")
    """That of an earlier Answer, to follow it up. A new one begins a conversation."""
    follows: str | None = Field(None, min_length=1, max_length=128)
    """The `id` of the Answer to follow up, where that may not be its conversation's latest."""
    memory: bool = True
    """Use what was confirmed about this database."""
    clarify: bool = False
    """Where the trajectories split between readings, ask which is meant."""
    summary: bool = False
    """Also say the result in a sentence or two."""
    user: User | None = None
    """Who is asking. Only a key that may `act_for` sends this."""

    recipe: RecipeName | None = None
    trajectories: int | None = Field(None, ge=1)
    max_turns: int | None = Field(None, ge=1)
    grounder: GrounderName | None = None
    selector: SelectorName | None = None
    early_stop: bool | None = None
    seed: int | None = None
    state_date: bool | None = None
    """Whether the prompt gives today's date, where `now` does not."""

    @property
    def today(self) -> date | None:
        return self.now.date() if isinstance(self.now, datetime) else self.now


class StopReason(StrEnum):
    """Why a trajectory ended."""

    SOLUTION = "solution"
    DECLINED = "declined"
    """The model took the question for an order to change the data, or it `asks` the user."""
    TURN_LIMIT = "turn_limit"
    TOKEN_LIMIT = "token_limit"
    CONTEXT_FULL = "context_full"
    DEADLINE = "deadline"
    FAILED = "failed"
    CANCELLED = "cancelled"
    """An early stop had no need of it."""


class Turn(Data):
    """One step of a trajectory: what the model thought and wrote, and what it was then shown."""

    thought: str = ""
    action: Literal["sql", "solution"] | None = None
    sql: str | None = None
    status: Status | None = None
    """How the turn's SQL fared in the sandbox."""
    observation: str | None = None


class Critique(Data):
    """What the critic said about one aspect of a query."""

    aspect: Aspect
    text: str
    correct: bool | None
    """None if the critic gave no verdict that could be read."""


class Fix(Data):
    """The fixer's rewrite of a query that failed or was faulted."""

    before: str
    after: str | None
    kept: bool
    """`after` took the place of `before`."""


class Trajectory(Data):
    """One attempt at a question: the model's turns, and the query that it ended with."""

    number: int
    stop_reason: StopReason
    sql: str | None = None
    result: Result | None = None
    """The first rows and the fingerprint of `sql`."""
    score: float | None = None
    """The verifier's probability that `sql` is right."""
    fit: float | None = None
    """How well `sql` fits the question and the ranker's probabilities, from 0 to 1."""
    repairs: list[str] = []
    """How `sql` differs from the query that the model wrote."""
    critiques: list[Critique] = []
    """Of the query before any fix."""
    fix: Fix | None = None
    turns: list[Turn] = []
    text: str = ""
    """The whole episode after the prompt, as the model saw it."""
    remark: str | None = None
    """What the model said, if it ended in words and no query."""
    asks: str | None = None
    """The question that its remark puts to the user."""
    values_stored: bool | None = None
    """For a query that finds no rows: whether each text that it looks for is stored, if known."""
    error: Notice | None = None
    usage: Tokens = Tokens()

    @property
    def runs(self) -> bool:
        """Its query ran without error."""
        return self.result is not None and self.result.ok

    @property
    def finds_rows(self) -> bool:
        """Its query ran, and found at least one row."""
        return self.runs and self.result is not None and not self.result.empty

    @property
    def had_setback(self) -> bool:
        """Its first query failed or found nothing, and the model was shown that."""
        first = next((turn for turn in self.turns if turn.sql), None)
        if first is None or first.observation is None:
            return False
        empty = NO_ROWS in first.observation.splitlines()
        return first.status != "ok" or empty or first.action == "solution"

    @property
    def faults(self) -> list[Critique]:
        """The critiques that found it wrong."""
        return [critique for critique in self.critiques if critique.correct is False]

    @property
    def explanation(self) -> str | None:
        """Its last thought."""
        return next((turn.thought for turn in reversed(self.turns) if turn.thought), None)


class Candidate(Data):
    """The trajectories that reached one result, or that failed with one query.

    Results differ if their duplicates do, or their order where the question asks for one.
    """

    sql: str
    votes: int
    """How many trajectories reached this result. 0 if the query fails or reads no table."""
    score: float | None
    fit: float | None = None
    trajectories: list[int]
    """Their numbers. The first wrote `sql`, and the fields below are its own."""
    explanation: str | None = None
    """Its last thought, or its plan."""
    repairs: list[str] = []
    critiques: list[Critique] = []
    fix: Fix | None = None
    result: Result
    """The first rows."""


class Grounding(Data):
    """The tables and columns that the model was shown."""

    tables: dict[str, list[str]]


class Usage(Tokens):
    """What a question cost, over all of its model calls."""

    trajectories: int
    seconds: float


class Feedback(Request):
    correct: bool
    sql: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    """The right query, where the answer's is not."""
    note: str | None = Field(None, max_length=1000)
    """Why. The model reads it beside the right query."""


class KeptFeedback(Data):
    """Feedback on an Answer, as it was stored."""

    correct: bool
    sql: str | None
    """The query that was learned: the correction, or else the answer's own if that is correct."""
    note: str | None
    created_at: datetime
    use: Literal["answer", "example", "conversation"] | None = None
    """How `sql` serves. `answer`: it answers this question, and is an example for similar ones.
    `example`: only the latter, since it depends on the date. `conversation`: only in follow-ups,
    since its own question means nothing alone.
    """


class Reading(Data):
    """One way to take a question."""

    label: str
    sql: str


class Clarification(Data):
    """A question for the user."""

    question: str
    options: list[Reading]
    """The best first. Empty where the model asks: then the reply is a follow-up."""


class ChosenReading(Request):
    option: int = Field(ge=0)
    """Its place in the clarification's `options`, from 0."""
    remember: bool = False
    """Also confirm it, so that the same question gets this reading."""
    max_rows: int | None = Field(None, ge=0)


class Suggestion(Data):
    """A question to start with, and a query for it that has run."""

    question: str
    sql: str


class Author(Data):
    """Who did something, and when."""

    key: str
    user: str | None = None
    at: datetime


class Answer(Data):
    """The reply to a question: the chosen `sql`, its `result`, and how it was chosen.

    If `status` is `no_answer`, both are null and `reason` says why.
    """

    id: str
    created_at: datetime
    database: str
    question: str
    evidence: str | None = None
    now: date | None = None
    """The date that the question gave as today's."""
    conversation_id: str | None = None
    follows: str | None = None
    """The `id` of the Answer that this one follows up."""
    model: str
    status: Literal["answered", "no_answer"]
    source: Literal["model", "memory"] = "model"
    confirmed_by: Author | None = None
    """For an answer from memory: who confirmed its query, or the curator who last changed that."""
    sql: str | None
    result: Result | None
    summary: str | None = None
    """The result in a sentence or two, if that was asked for and could be had."""
    why: Notice | None = None
    """The rule that picked this answer."""
    clarification: Clarification | None = None
    explanation: str | None = None
    """The model's own reasoning or plan, from before any fix; with no answer, what it said."""
    confidence: float | None
    """An estimate of the chance that the best candidate is right."""
    grounding: Grounding
    candidates: list[Candidate]
    """Best first."""
    reason: Notice | None = None
    """Why there is no answer."""
    warnings: list[Notice] = []
    usage: Usage
    trajectories: list[Trajectory] | None = None
    """Present if `include_trajectories` was set."""
    feedback: KeptFeedback | None = None
    shared: bool = False
    """Any key that may read the database can open its question and query."""
    own: bool = True
    """False for one that someone else shared. Its result is then from the reader's own rows."""

    def _repr_html_(self) -> str:
        said = [f"No answer: {self.reason.message}"] if self.reason else []
        said += [self.summary] if self.summary else []
        said += [self.clarification.question] if self.clarification and self.sql else []
        said += [warning.message for warning in self.warnings]
        said += [] if self.confidence is None else [f"Confidence {self.confidence:.0%}"]
        table = self.result.replace(warnings=[])._repr_html_() if self.result else ""
        remarks = "".join(f"<p>{escape(text)}</p>" for text in said)
        return f"<pre>{escape(self.sql or '')}</pre>{table}{remarks}"


class Started(Data):
    """A question was let in. `id` will be that of its Answer."""

    id: str
    trajectories: int


class Progress(Data):
    """A stage began, or a trajectory took a turn, ended, was criticised or was fixed."""

    stage: Stage
    trajectory: int | None = None
    turn: Turn | None = None
    stop_reason: StopReason | None = None
    critiques: list[Critique] | None = None
    fix: Fix | None = None
