"""Answers and results in a terminal. What a database or a model wrote stays text."""

import json
import re
from typing import Any

from rich import box
from rich.console import Console
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

from marsql_core.contracts.answers import Answer, Author, Candidate
from marsql_core.contracts.results import Result

out = Console(highlight=False)
err = Console(highlight=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CELL_CHARACTERS = 2000
_NARROWEST_COLUMN = 10


def plain(text: str, style: str = "") -> Text:
    """No markup, and no control characters for the terminal to act on."""
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], text), style)


def complain(label: str, message: str, style: str = "bold red") -> None:
    err.print(Text.assemble((f"{label}: ", style), plain(message)), soft_wrap=True)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def signature(author: Author) -> str:
    who = f"{author.user!r} (key {author.key})" if author.user else f"key {author.key}"
    return f"{who} at {author.at:%Y-%m-%d %H:%M} UTC"


def _cell(value: Any) -> Text:
    if value is None:
        return Text("NULL", "dim")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return plain(text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…")


def _grid(result: Result) -> Table:
    columns = [
        Column(
            plain(column.name),
            justify="right" if column.type in ("integer", "float", "decimal") else "left",
            overflow="fold",
        )
        for column in result.columns
    ]
    table = Table(*columns, box=box.ROUNDED, border_style="dim")
    for row in result.rows:
        table.add_row(*map(_cell, row))
    return table


def _records(result: Result) -> Table:
    """A line for each value, for a result with more columns than fit side by side."""
    columns = Column(style="bold", overflow="fold"), Column(overflow="fold")
    table = Table(*columns, box=box.ROUNDED, border_style="dim", show_header=False)
    for row in result.rows:
        for column, value in zip(result.columns, row, strict=True):
            table.add_row(plain(column.name), _cell(value))
        table.add_section()
    return table


def show_result(result: Result) -> None:
    _show_rows(result)
    show_notices(result)


def show_notices(result: Result) -> None:
    for warning in result.warnings:
        complain("Warning", warning.message, "yellow")
    for hint in result.hints:
        if hint not in result.warnings:
            complain("Hint", hint.message, "cyan")


def _show_rows(result: Result) -> None:
    if result.error:
        complain(result.status.replace("_", " ").capitalize(), result.error.message)
    else:
        fits = len(result.columns) * _NARROWEST_COLUMN <= out.width
        out.print(_grid(result) if fits else _records(result))
        if result.truncated:
            rest = f"of {total:,} rows" if (total := result.total_rows) else "rows; there are more"
            out.print(f"The first {len(result.rows):,} {rest}.", style="dim")
        elif result.empty:
            out.print("No rows.", style="dim")


def _show_reasons(winner: Candidate) -> None:
    lines = [winner.explanation] if winner.explanation else []
    lines += [
        f"Critique of its {c.aspect}: {c.text}" for c in winner.critiques if c.correct is False
    ]
    if winner.fix and winner.fix.kept:
        lines.append(f"Fixed from: {winner.fix.before}")
    for line in lines:
        out.print(plain(f"{line}\n", "dim"))


def show_doubts(answer: Answer) -> None:
    for warning in answer.warnings:
        complain("Warning", warning.message, "yellow")
    if answer.reason:
        complain("No answer", answer.reason.message)


def show_answer(answer: Answer) -> None:
    show_doubts(answer)
    if answer.sql and answer.result:
        for winner in answer.candidates[:1]:
            _show_reasons(winner)
        sql = Syntax("", "sql", theme="ansi_dark").highlight(plain(answer.sql).plain)
        out.print(sql, soft_wrap=True)
        _show_rows(answer.result)
        if answer.summary:
            out.print(plain(answer.summary, "bold"), soft_wrap=True)
        out.print(_standing(answer), soft_wrap=True)
    if answer.clarification and answer.clarification.options and answer.confidence is not None:
        out.print(plain(f"\n{answer.clarification.question}", "bold yellow"), soft_wrap=True)
        for number, option in enumerate(answer.clarification.options, 1):
            out.print(plain(f"  {number}. {option.label}"), soft_wrap=True)
            out.print(plain(f"     {' '.join(option.sql.split())}", "dim"), soft_wrap=True)


def _standing(answer: Answer) -> Text:
    if answer.source == "memory":
        by = f"by {signature(answer.confirmed_by)}" if answer.confirmed_by else "before"
        return plain(f"From memory: this query was confirmed {by}.", "green")
    if (confidence := answer.confidence) is None:
        return plain("The reading that you chose.", "green")
    usage, votes = answer.usage, answer.candidates[0].votes
    agreed = f"{votes} of {counted(usage.trajectories, 'trajectory', 'trajectories')} agreed"
    tokens = usage.prompt_tokens + usage.completion_tokens
    is_sure = confidence > 0.5 and all(warning.code != "split" for warning in answer.warnings)
    why = answer.why if answer.why and answer.why.code != "only_result" else None
    return Text.assemble(
        (f"Confidence {confidence:.0%}", "green" if is_sure else "yellow"),
        (f" · {agreed} · {tokens:,} tokens · {usage.seconds:.1f} s", "dim"),
        plain(f"\n{why.message}" if why else "", "dim"),
    )
