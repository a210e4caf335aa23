"""A result in a sentence or two. A model words it; what the result does not hold is dropped."""

import json
import re
from typing import Any

from marsql_core.contracts.ports import Summary, SummaryRequest
from marsql_core.engines.port import Sampling
from marsql_core.engines.reasoning import answer_of
from marsql_core.prompting.prompts import Prompts, unescape
from marsql_core.prompting.roles import Role
from marsql_validation.numbers import is_borne_out

SAMPLING = Sampling(max_tokens=120)
MOST_SENTENCES = 2
MOST_ROWS, MOST_COLUMNS = 10, 12
MOST_WORDS, MOST_CHARACTERS = 3, 32
"""A longer text could hold an order, so the model sees a placeholder in its place."""
MOST_QUOTED = 80

_PLACEHOLDER = re.compile(r"""["'“]?\bTEXT_([A-Z]+)\b["'”]?""")
_SENTENCE_END = re.compile(
    r"""(?<=[.!?؟।]) (?<!\b[A-Z]\.) (?<!\b[A-Z][a-z]\.) \s+  # but for an initial, or St.
        (?! [a-z\s] | (?<=\d\.\ ) (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]|Aug|Sep|Okt|Nov|Dez) )
      | (?<=[。！？]) | \n+""",
    re.VERBOSE,
)
_LIST_ITEM = re.compile(r"(:)?\s*\n\s*(?:\d+[.)]|[-*•])\s+")
_IS_WHOLE = re.compile(r"""[.!?؟।。！？]["'”)]?$""")


async def summarise(role: Role, prompts: Prompts, request: SummaryRequest) -> Summary:
    task, result = request.task, request.result
    rows, texts = _masked([row[:MOST_COLUMNS] for row in result.rows[:MOST_ROWS]])
    total = result.total_rows if result.truncated else len(result.rows)
    is_cut = total != len(rows)
    messages = prompts.opening(
        question=task.question,
        earlier=[turn.question for turn in task.earlier],
        sql=request.sql,
        columns=[column.name for column in result.columns[:MOST_COLUMNS]],
        rows=[json.dumps(row, ensure_ascii=False) for row in rows],
        total=total,
        is_cut=is_cut,
        has_placeholders=bool(texts),
    )
    reply = await role.engine.complete(messages, role.sampling(SAMPLING), (), task.affinity)
    written, cells = _sentences(reply.text), [cell for row in rows for cell in row]
    sound = [
        sentence
        for sentence in written[:MOST_SENTENCES]
        if (_IS_WHOLE.search(sentence) or (reply.finish == "stop" and not sentence.endswith(":")))
        and set(_PLACEHOLDER.findall(sentence)) <= texts.keys()
        and is_borne_out(sentence, [task.question, total, *cells])
    ]
    if sound and sound[0] != written[0] and not any(str(cell) in sound[0] for cell in cells):
        sound = []  # what is left is an aside to the sentence that was dropped
    kept = [_PLACEHOLDER.sub(lambda found: _quoted(texts[found[1]]), each) for each in sound]
    if kept and is_cut:
        kept[1:] = [_cut(len(rows), total)]
    return Summary(text=" ".join(kept) or None, usage=reply.usage)


def _sentences(reply: str) -> list[str]:
    """A list counts as part of the sentence that it follows."""
    text = _LIST_ITEM.sub(lambda item: f"{item[1] or ','} ", unescape(answer_of(reply)).strip())
    return list(filter(None, map(str.strip, _SENTENCE_END.split(text.replace("**", "")))))


def _masked(rows: list[list[Any]]) -> tuple[list[list[Any]], dict[str, str]]:
    """The rows as the model sees them, and the text behind each placeholder."""
    names: dict[str, str] = {}

    def shown(cell: Any) -> Any:
        if isinstance(cell, float):
            return round(cell, 2) if abs(cell) >= 1 else float(f"{cell:.3g}")
        text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell
        if not isinstance(text, str) or _is_short(text):
            return cell
        rounds, place = divmod(len(names), 26)
        return f"TEXT_{names.setdefault(text, chr(ord('A') + place) * (rounds + 1))}"

    return [list(map(shown, row)) for row in rows], {name: text for text, name in names.items()}


def _is_short(text: str) -> bool:
    """Counted in bytes, since a script with no spaces says more in a character."""
    return (
        len(re.findall(r"[^\W\d_]{2,}", text)) <= MOST_WORDS
        and len(text.encode()) <= MOST_CHARACTERS
    )


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text[:MOST_QUOTED]}{'…' if text[MOST_QUOTED:] else ''}”"


def _cut(shown: int, total: int | None) -> str:
    of = f" of {total:,} rows" if total else " rows"
    return f"This is from a cut result: only the first {shown:,}{of}."
