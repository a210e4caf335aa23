"""`marsql chat`."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from marsql.api import Client, Connection
from marsql.cli import options
from marsql.cli.display import complain, err, out, plain, show_answer
from marsql.cli.progress import live_progress
from marsql.configuration import with_one_database
from marsql_core.contracts.answers import Answer, Suggestion
from marsql_core.contracts.errors import InputError, MarsqlError, Unavailable
from marsql_core.contracts.users import User

HELP = """\
Each question follows up the one before. Ctrl-C cancels one.
  NUMBER         choose from the list that was just shown
  /right         confirm the answer; a conversation's first is then remembered
  /wrong [WHY]   mark it wrong
  /new           begin a new conversation
  /quit          or Ctrl-D"""
_USES = {
    "answer": "Confirmed. This question will get this query, and similar ones will see it.",
    "example": "Confirmed. It depends on the date, so it will serve only as an example.",
    "conversation": "Confirmed, for this conversation. To teach a question, ask it after /new.",
    None: "Marked wrong. The next question will know.",
}


@dataclass
class _Chat:
    client: Client | Connection
    user: User | None
    fields: dict[str, Any]
    """Sent with every question."""
    last: Answer | None = None
    starters: list[Suggestion] = field(default_factory=list)

    def begin(self) -> None:
        self.last, self.starters = None, []
        with suppress(Unavailable):  # which the first question will say, if it lasts
            self.starters = self.client.suggestions(user=self.user)
        for number, each in enumerate(self.starters, 1):
            out.print(plain(f"  {number}. {each.question}", "dim"), soft_wrap=True)

    def take(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        match command.lower():
            case "/new":
                self.begin()
            case "/right" | "/wrong" as verdict:
                self._judge(verdict == "/right", rest.strip() or None)
            case _ if line.startswith("/"):
                out.print(HELP, markup=False)
            case _:
                self._choose_or_ask(line)

    def _choose_or_ask(self, line: str) -> None:
        """A number that is in no list is a reply like any other, such as a year."""
        asked_back = self.last.clarification if self.last else None
        listed = asked_back.options if asked_back else [] if self.last else self.starters
        place = {str(place + 1): place for place in range(len(listed))}.get(line.rstrip("."))
        if place is None:
            self._ask(line)
        elif self.last is None:
            self._ask(self.starters[place].question)
        else:
            self.last = self.client.choose(self.last, place, user=self.user)
            show_answer(self.last)

    def _ask(self, question: str) -> None:
        conversation = self.last.conversation_id if self.last else None
        with live_progress() as listener:
            self.last = self.client.ask(
                question,
                conversation_id=conversation,
                user=self.user,
                on_progress=listener,
                **self.fields,
            )
        show_answer(self.last)

    def _judge(self, correct: bool, note: str | None) -> None:
        if self.last is None:
            raise InputError("There is no answer yet. Ask a question first.")
        out.print(_USES[self.client.feedback(self.last, correct, note=note, user=self.user).use])


def chat(
    db: options.Db,
    pipeline: options.PipelineFlags,
    config: options.Config,
    clarify: options.Clarify = True,
    summary: options.Summary = True,
    server: options.Server = None,
) -> None:
    """Hold a conversation about a database."""
    settings = config.settings(None if server else pipeline)
    fields: dict[str, Any] = {"clarify": clarify, "summary": summary}
    client: Client | Connection
    if server:
        fields |= pipeline.request_fields()
        key = settings.api_key.get_secret_value() if settings.api_key else None
        client = Client(server, database=db, api_key=key)
    elif settings.store.enabled:
        limits = settings.limits  # a person who watches needs no deadline
        fields["timeout_s"] = limits.question_timeout_s or limits.max_question_timeout_s
        client = Connection(*with_one_database(settings, db))
    else:
        raise InputError("A conversation is kept in the store, and store.enabled is false.")
    with client:
        err.print("Ask a question, or choose one by its number. /help lists the commands.")
        (conversation := _Chat(client, settings.user, fields)).begin()
        while (line := _next_line()) is not None:
            try:
                if line:
                    conversation.take(line)
            except MarsqlError as error:
                complain("Error", str(error))
            except KeyboardInterrupt:
                err.print("Cancelled.")


def _next_line() -> str | None:
    """None once the user is done."""
    if sys.stdin.isatty():
        import readline  # noqa: F401 (which gives `input` its editing keys and history)
    with suppress(EOFError, KeyboardInterrupt):
        line = input("\n> " if sys.stdin.isatty() else "").strip()
        return None if line.lower() in ("/quit", "/exit", "quit", "exit") else line
    return None
