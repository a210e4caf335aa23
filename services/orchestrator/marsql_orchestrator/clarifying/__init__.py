"""Asking which reading of a question is meant, in words made from how the rival queries differ."""

from collections.abc import Sequence

from marsql_core.contracts.answers import Answer, Candidate, Clarification, Reading
from marsql_core.contracts.data import Notice
from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Schema
from marsql_orchestrator.clarifying.parts import KINDS, QueryPart, parts_of

_OPENINGS = {"condition": "where ", "output": "showing ", "table": "going by ", "link": "linking "}
_OF_THE_FIRST_PICK = ("split", "repaired", "preview_only", "summary_dropped", "summary_unavailable")


def between(readings: Sequence[Candidate], schema: Schema) -> Clarification:
    same_rows = len({reading.result.fingerprint or reading.sql for reading in readings}) == 1
    labels = _labels([parts_of(reading.sql, schema) for reading in readings], same_rows)
    *others, last = labels
    mark = ";" if others[1:] or any("," in label for label in labels) else ","
    return Clarification(
        question=f"Which do you mean: {'; '.join(others)}{mark} or {last}?",
        options=[
            Reading(label=label, sql=r.sql) for label, r in zip(labels, readings, strict=True)
        ],
    )


def _labels(queries: list[list[QueryPart]], same_rows: bool) -> list[str]:
    """The plainest that tell the queries apart: a column's name, or else ever more phrases."""
    differing = [[part for part in own if any(part not in q for q in queries)] for own in queries]
    if columns := _swapped_columns(differing):
        return columns
    tries = [(("order", "repeats"), 2)] if same_rows else []
    for kinds, most in [*tries, (KINDS[:-2], 2), (KINDS[:-1], 3), (KINDS, 4)]:
        told = [[part for part in own if part.kind in kinds] for own in differing]
        labels = [_label(own, told, most) for own in told]
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return [f"{label or 'as worked out'} in query {n}" for n, label in enumerate(labels, 1)]


def _swapped_columns(differing: list[list[QueryPart]]) -> list[str] | None:
    """For queries that do the same with one column in place of another."""
    if len({tuple(part.shape for part in own) for own in differing}) > 1:
        return None
    named = [{column for part in own for column in part.columns} for own in differing]
    own = [columns - set.intersection(*named) for columns in named]
    labels = [f"by {min(columns)}" for columns in own if len(columns) == 1]
    only_shown = all(part.kind == "output" for part in differing[0])
    return labels if len(set(labels)) == len(differing) and not only_shown else None


def _label(own: list[QueryPart], differing: list[list[QueryPart]], most: int) -> str:
    """What it does that a rival does not, and what it leaves out with nothing in its place."""
    phrases = []
    for kind in KINDS:
        said = [part.phrase for part in own if part.kind == kind]
        lacking = [p.absence for parts in differing for p in parts if p.kind == kind and p.absence]
        if said:
            phrases.append(_OPENINGS.get(kind, "") + " and ".join(said[:most]))
        elif lacking:
            phrases.append(lacking[0])
    return ", ".join(phrases[:most])


def as_chosen(answer: Answer, sql: str, result: Result) -> Answer:
    """Without what was said of the first pick, which may be another."""
    candidates = sorted(answer.candidates, key=lambda candidate: candidate.sql != sql)
    before = answer.result.warnings if answer.result else []
    kept = [w for w in answer.warnings if w.code not in _OF_THE_FIRST_PICK and w not in before]
    return answer.replace(
        sql=sql,
        result=result,
        summary=answer.summary if sql == answer.sql else None,
        why=Notice(code="chosen", message="The user chose this reading."),
        explanation=candidates[0].explanation,
        confidence=None,
        candidates=candidates,
        warnings=kept + result.warnings,
    )
