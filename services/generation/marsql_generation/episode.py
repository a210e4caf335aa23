"""The think-act-observe loop as a state machine with no I/O.

Model text goes in and a step comes out; a result goes in and observation text comes out. Whoever
drives it, serving or training, produces the same text.
"""

from dataclasses import dataclass

from marsql_core.contracts.answers import StopReason, Turn
from marsql_core.contracts.ports import Rollout
from marsql_core.contracts.results import Result
from marsql_core.engines.port import Completion, Message
from marsql_core.knowledge.wording import asked_back
from marsql_core.prompting.briefing import briefing
from marsql_core.prompting.prompts import Prompts, unescape
from marsql_core.prompting.result_text import data_frame_text, observation_text
from marsql_core.sql.text import normalise
from marsql_generation.replies import ParsedReply, pending_close, read_reply
from marsql_generation.tool_calls import read_call

STOPS = ("</sql>", "</solution>", "<observation>")
MOST_SENT_BACK = 2
"""After that a model mostly goes in circles, and a fresh trajectory is the better buy."""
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
    def __init__(
        self, prompts: Prompts, rollout: Rollout, lead_in: str = "", stops: tuple[str, ...] = ()
    ) -> None:
        """`lead_in` may begin a query, and is no part of it. `stops` replaces the style's."""
        self.style, self.lead_in, self._stops = prompts.style, lead_in, stops
        self.turns: list[Turn] = []
        self.text = ""
        """Everything after the prompt, up to the turn in progress."""
        self.remark: str | None = None
        """What the model said in its last turn, if that had no query."""
        self.last_result: Result | None = None
        self._prompts = prompts
        self._task = rollout.task
        self._max_turns = rollout.max_turns
        shown = briefing(
            rollout.task, rollout.grounded_schema, rollout.values, self.style.schema_text
        )
        self._messages = prompts.opening(**shown, max_turns=rollout.max_turns)
        self._draft = ""
        self._resumes = 0

    @property
    def last_chance(self) -> bool:
        """The turns are spent, and only a solution counts."""
        return len(self.turns) >= self._max_turns

    @property
    def repeats_itself(self) -> bool:
        *earlier, last = [normalise(turn.sql or "") for turn in self.turns] or [""]
        return bool(last) and last in earlier

    @property
    def may_reconsider(self) -> bool:
        """The solution just given can be sent back, should it fail or find nothing.

        A model that was not trained to explore seldom does, so this is its second look.
        """
        sent_back = sum(turn.action == "solution" for turn in self.turns[:-1])
        is_stuck = self.repeats_itself or sent_back >= MOST_SENT_BACK
        return self.style.conversational and len(self.turns) <= self._max_turns and not is_stuck

    @property
    def stops(self) -> tuple[str, ...]:
        if self._stops or self.style.base == "tools":
            return self._stops
        # A chat turn cannot be continued, so after a stop inside a thought it is asked for whole.
        return () if self._resumes and not self.style.inline else STOPS

    def conversation(self, ending: str = "") -> list[Message]:
        """What the model continues next, with `ending` added on trial."""
        unfinished = (self.text if self.style.inline else "") + self._draft + ending
        return self._messages + ([Message("assistant", unfinished)] if unfinished else [])

    def open(self, opener: str) -> None:
        """Begin the turn for the model. This text is the environment's, not the model's."""
        self._draft += opener

    def read(self, completion: Completion) -> Step:
        """Take the model's next text."""
        if self.style.base == "tools" and (called := read_call(completion)):
            return self.end_turn(*called)
        reply = read_reply(self._draft + completion.text)
        cut_off = completion.finish == "length" and (reply.unclosed or not reply.action)
        if cut_off:
            self.text += self._draft + completion.text
            self.turns.append(Turn(thought=reply.thought))
            return Finish(StopReason.TOKEN_LIMIT)
        if reply.unclosed == "think" and self._resume(reply, completion.stop):
            return Continue()
        return self.end_turn(reply)

    def observe(self, result: Result) -> str:
        """Take the result of an `Explore`, and return the text that the model sees next."""
        self.last_result = result
        return self._observe(
            (data_frame_text if self.style.paper else observation_text)(result), result
        )

    def _resume(self, reply: ParsedReply, stop: str | None) -> bool:
        """A tag that a thought mentions is no action: go on, at no cost in turns."""
        stop = stop or pending_close(reply.text)
        if not (stop and self.stops) or self._resumes == MOST_RESUMES:
            return False
        if self.style.inline:
            self._draft = reply.text + stop
        self._resumes += 1
        return True

    def end_turn(self, reply: ParsedReply, message: Message | None = None) -> Step:
        last_chance, conversational = self.last_chance, self.style.conversational
        sql = unescape(reply.sql.removeprefix(self.lead_in).strip())
        action = reply.action if sql else None
        thought = f"{reply.thought}\n{reply.words}".strip() if conversational else reply.thought
        self.turns.append(Turn(thought=thought, action=action, sql=sql or None))
        self.text += reply.text
        self._draft, self._resumes = "", 0
        if not self.style.inline:
            # Some servers refuse an empty message.
            self._messages.append(message or Message("assistant", reply.text or "..."))
        said_before, self.remark = self.remark, None if action else reply.words or None
        is_last_word = conversational and action and (last_chance or self.repeats_itself)
        if action == "solution" or is_last_word:
            return Finish(StopReason.SOLUTION, sql)
        if self.remark and not self.style.paper and asked_back(self.remark, self._task.question):
            return Finish(StopReason.DECLINED)
        if last_chance or (conversational and said_before and self.remark):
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
            was_solution=self.turns[-1].action == "solution",
            turns_left=self._max_turns - len(self.turns),
        )
        status = result.status if result else None
        self.turns[-1] = self.turns[-1].replace(status=status, observation=shown)
        spliced = f"\n\n{observation}\n\n"
        self.text += spliced
        if not self.style.inline:
            call = self._messages[-1].tool_call
            self._messages.append(Message("tool" if call else "user", observation, call))
        return spliced if self.style.inline else observation
