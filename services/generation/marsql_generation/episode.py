"""The think-act-observe loop as a state machine with no I/O.

Model text goes in and a step comes out; a result goes in and observation text comes out. Whoever
drives it, serving or training, produces the same text.
"""

from dataclasses import dataclass

from marsql_core.answers import StopReason, Turn
from marsql_core.briefing import briefing
from marsql_core.engines.port import Completion, Message
from marsql_core.ports import Rollout
from marsql_core.prompts import Prompts, escape, unescape
from marsql_core.result_text import observation_text
from marsql_core.results import Result
from marsql_generation.replies import Reply, pending_close, read_reply
from marsql_generation.views import guided_task, guided_view, lead_in

STOPS = ("</sql>", "</solution>", "<observation>")
# A guided model does not know the closing tags, so its query ends wherever it turns to prose.
GUIDED_STOPS = ("</", ";\n", "\n\n", "```")
GUIDED_TOKENS = 192
"""A guided query comes with no reasoning; a small model that runs on is looping."""
MOST_RESUMES = 4
"""How often one turn may go on after a stop string inside a thought."""


@dataclass(frozen=True)
class Explore:
    """Run this query, and pass its result to `observe`."""

    sql: str


@dataclass(frozen=True)
class Continue:
    """Ask the model for more."""


@dataclass(frozen=True)
class Finish:
    reason: StopReason
    sql: str | None = None


Step = Explore | Continue | Finish


class Episode:
    def __init__(self, prompts: Prompts, rollout: Rollout) -> None:
        self.style = prompts.style
        self.turns: list[Turn] = []
        self.text = ""
        """Everything after the prompt, up to the turn in progress."""
        self.last_result: Result | None = None
        self._prompts = prompts
        self._task = rollout.task
        self._max_turns = rollout.max_turns
        task, schema = rollout.task, rollout.grounded_schema
        if self.style.guided:
            task, schema = guided_task(rollout), guided_view(rollout)
        self._messages = prompts.opening(
            **briefing(task, schema, rollout.values, self.style.schema_text),
            max_turns=rollout.max_turns,
        )
        self._draft = ""
        self._comment = lead_in(rollout) if self.style.guided else ""
        self._resumes = 0

    @property
    def last_chance(self) -> bool:
        """The turns are spent, and only a solution counts."""
        return len(self.turns) >= self._max_turns

    @property
    def stops(self) -> tuple[str, ...]:
        if self.style.guided:
            return GUIDED_STOPS
        # A chat turn cannot be continued, so after a stop inside a thought it is asked for whole.
        return () if self._resumes and not self.style.inline else STOPS

    def conversation(self, ending: str = "") -> list[Message]:
        """What the model continues next, with `ending` added on trial."""
        unfinished = (self.text if self.style.inline else "") + self._draft + ending
        return self._messages + ([Message("assistant", unfinished)] if unfinished else [])

    def open(self, opener: str) -> None:
        """Begin the turn for the model. This text is the environment's, not the model's."""
        self._draft += opener

    def open_query(self, tag: str) -> None:
        self.open(f"{tag}\n{self._comment}")

    def read(self, completion: Completion) -> Step:
        """Take the model's next text."""
        reply = read_reply(self._draft + completion.text)
        cut_off = completion.finish == "length" and (reply.unclosed or not reply.action)
        if cut_off:
            self.text += self._draft + completion.text
            self.turns.append(Turn(thought=reply.thought))
            return Finish(StopReason.TOKEN_LIMIT)
        if reply.unclosed == "think" and self._resume(reply, completion.stop):
            return Continue()
        return self._end_turn(reply)

    def confirm(self, sql: str) -> Step:
        """Write a query that was already tried as the solution."""
        return self._end_turn(Reply(f"<solution>{escape(sql)}</solution>", "", "solution", sql))

    def observe(self, result: Result) -> str:
        """Take the result of an `Explore`, and return the text that the model sees next."""
        self.last_result = result
        return self._observe(observation_text(result), result)

    def _resume(self, reply: Reply, stop: str | None) -> bool:
        """A tag that a thought mentions is no action: go on, at no cost in turns."""
        if not self.stops or self._resumes == MOST_RESUMES:
            return False
        if self.style.inline:
            if not (stop := stop or pending_close(reply.text)):
                return False
            self._draft = reply.text + stop
        self._resumes += 1
        return True

    def _end_turn(self, reply: Reply) -> Step:
        last_chance = self.last_chance
        sql = unescape(reply.sql.removeprefix(self._comment).strip())
        action = reply.action if sql else None
        self.turns.append(Turn(thought=reply.thought, action=action, sql=sql or None))
        self.text += reply.text
        self._draft, self._resumes = "", 0
        if not self.style.inline:
            # Some servers refuse an empty message.
            self._messages.append(Message("assistant", reply.text or "..."))
        if action == "solution":
            return Finish(StopReason.SOLUTION, sql)
        if last_chance:
            return Finish(StopReason.TURN_LIMIT)
        if action == "sql":
            return Explore(sql)
        self._observe(None, None)
        return Continue()

    def _observe(self, shown: str | None, result: Result | None) -> str:
        observation = self._prompts.render(
            "observation",
            result=shown,
            failed=result is not None and not result.ok,
            question=self._task.question,
            turns_left=self._max_turns - len(self.turns),
        )
        status = result.status if result else None
        self.turns[-1] = self.turns[-1].replace(status=status, observation=shown)
        spliced = f"\n\n{observation}\n\n"
        self.text += spliced
        if not self.style.inline:
            self._messages.append(Message("user", observation))
        return spliced if self.style.inline else observation
