"""What a model adds: drafts of descriptions, and a natural wording of each question."""

import re
from dataclasses import dataclass
from pathlib import Path

import jinja2

from marsql.learning.findings import Place
from marsql.learning.profiles import TableProfile, summary
from marsql.learning.questions.synthesis import SyntheticQuestion
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.schema import Table
from marsql_core.engines.port import Engine, Message, Sampling
from marsql_core.knowledge.wording import is_negated, topic
from marsql_core.prompting.prompts import escape, unescape
from marsql_core.sql.text import literals

COLUMNS_A_CALL = 20
TOKENS_A_LINE = 32
SHOWN_VALUES = 4
_OPERATIONS = {"count", "average", "most", "least", "more", "less", "percentag", "differ"}
_CODE = re.compile(r"\b(?:SELECT|FROM|WHERE|JOIN)\b|\w_\w|[`=]|(?i:\b(?:query|table|column)s?\b)")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    finalize=escape,
    trim_blocks=True,
)


@dataclass(frozen=True)
class Drafter:
    engine: Engine

    async def describe(
        self, table: Table, profile: TableProfile, wanted: list[Place]
    ) -> dict[str, str]:
        """By column, and the table's own under the empty name."""
        drafts = {}
        for start in range(0, len(wanted), COLUMNS_A_CALL):
            some = {place.column or "the table": place for place in wanted[start:][:COLUMNS_A_CALL]}
            shown = [c.name for c in table.columns if c.name in some or len(some) == 1]
            lines = [_about(table, name, profile) for name in shown[:COLUMNS_A_CALL]]
            tokens = TOKENS_A_LINE * len(some)
            reply = await self._ask("describe", tokens, table=table.name, columns=lines, asked=some)
            folded = {name.casefold(): place for name, place in some.items()}
            for line in reply.splitlines():
                name, _, text = (part.strip("-*` \t") for part in line.partition(":"))
                is_table = name.casefold() in (table.name.casefold(), "table")
                place = folded.get(name.casefold()) or (is_table and folded.get("the table"))
                if place and len(text.split()) > 1:
                    drafts[place.column] = text[1:-1] if text[0] + text[-1] == "[]" else text
        return drafts

    async def reword(self, made: SyntheticQuestion) -> SyntheticQuestion:
        """One that no longer fits its query keeps the wording that it had."""
        reply = await self._ask("reword", 96, question=made.question, sql=made.sql)
        if reply.count('"') == 2:
            reply = reply.removeprefix('"').removesuffix('"') if reply[0] == reply[-1] else reply
        if reply == made.question or not still_fits(reply, made):
            return made
        return made.replace(question=reply, worded_by=(await self.engine.info()).name)

    async def _ask(self, template: str, tokens: int, **values: object) -> str:
        prompt = _TEMPLATES.get_template(f"{template}.jinja").render(values)
        try:
            reply = await self.engine.complete([Message("user", prompt)], Sampling(tokens))
        except ContextFull:
            return ""
        whole = reply.text if reply.finish == "stop" else reply.text.rpartition("\n")[0]
        return unescape(whole).strip()


def still_fits(wording: str, made: SyntheticQuestion) -> bool:
    """It has the query's values and no other numbers, asks for the same things, and is no SQL."""
    values = [value for value in literals(made.sql) if value in made.question]
    if not all(value.casefold() in wording.casefold() for value in values):
        return False
    old, new = made.question, wording
    for value in sorted(values, key=len, reverse=True):
        old, new = (re.sub(re.escape(value), " ", text, flags=re.IGNORECASE) for text in (old, new))
    return (
        wording.endswith(("?", ".", '."', '?"'))
        and "\n" not in wording
        and not _CODE.search(new)
        and re.findall(r"\d+", old) == re.findall(r"\d+", new)
        and is_negated(old) == is_negated(new)
        and topic(old) & _OPERATIONS == topic(new) & _OPERATIONS
        and 2 * len(topic(old) & topic(new)) >= len(topic(old))
    )


def _about(table: Table, name: str, profile: TableProfile) -> str:
    column = next(column for column in table.columns if column.name == name)
    parts = [column.type]
    parts += [f"refers to {key.table}" for key in table.foreign_keys if name in key.columns]
    if own := profile.columns.get(name):
        values = own.labels or (own.values[:SHOWN_VALUES] if own.shown else [])
        parts += [own.format, ", ".join(own.keys), summary(own, is_key=False)]
        parts.append(f"such as {', '.join(map(repr, values))}" if values else "")
    return f"- {name} ({'; '.join(filter(None, parts))})"
