"""A query in its four aspects, from which plans, thoughts and critiques are worded."""

from collections.abc import Iterable

from sqlglot import exp

from marsql_core.contracts.answers import Aspect
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.schema import Schema
from marsql_core.prompting.prompts import escape
from marsql_trainer.data.drops import Unusable
from marsql_trainer.data.tidy import text, tidy_tree

Outline = dict[Aspect, str]
NONE = "none"


def outline(sql: str, schema: Schema) -> Outline | None:
    """Queries that differ only in spelling or aliases have one outline."""
    if not (tree := tidy_tree(sql, schema)):
        return None

    def listed(nodes: Iterable[exp.Expr | None], between: str = ", ") -> str:
        texts = (" ".join(text(node, schema.dialect).split()) for node in nodes if node)
        return between.join(dict.fromkeys(texts)) or NONE

    def clauses(*names: str) -> list[exp.Expr | None]:
        return [part.args.get(name) for part in [*parts, tree] for name in names]

    parts = _parts(tree)
    distinct = "distinct " if parts[0].args.get("distinct") else ""
    tables = sorted(tree.find_all(exp.Table), key=lambda table: table.name)
    keys = [join.args.get("on") for part in parts for join in part.args.get("joins") or []]
    between = f" {tree.key.upper()} " if parts[1:] else " "
    return {
        "selection": distinct + listed(parts[0].selects),
        "conditions": listed(clauses("where", "group", "having"), between),
        "joins": listed(tables) + (f" on {listed(keys)}" if any(keys) else ""),
        "ordering": listed(clauses("order", "limit"), " "),
    }


def gold_outline(sql: str, schema: Schema) -> Outline:
    if (found := outline(sql, schema)) is None:
        raise Unusable("gold_unread", "Its gold SQL runs, but could not be parsed.")
    return found


def reasoning(aspects: Outline) -> str:
    sentences = {
        "selection": "The question asks for {}.",
        "joins": "I read {}.",
        "conditions": "The rows are narrowed by {}.",
        "ordering": "Then comes {}.",
    }
    return " ".join(
        sentences[aspect].format(part) for aspect, part in aspects.items() if part != NONE
    )


def plan_lines(job: Job, aspects: Outline) -> list[str]:
    """What follows each heading of a job of one turn."""
    selection, conditions, joins = aspects["selection"], aspects["conditions"], aspects["joins"]
    lines = {"planner": [selection, conditions, joins], "sql-r1": [f"{selection} from {joins}."]}
    return list(map(escape, lines.get(job, [])))


def critique(aspect: Aspect, draft: Outline, gold: Outline) -> str:
    if draft[aspect] == gold[aspect]:
        return f"For its {aspect} it has {draft[aspect]}, as the question needs.\nVerdict: correct"
    return (
        f"For its {aspect} it has {draft[aspect]}, but the question needs {gold[aspect]}.\n"
        "Verdict: incorrect"
    )


def _parts(query: exp.Query) -> list[exp.Query]:
    """The sides of a UNION and its like."""
    if isinstance(query, exp.SetOperation):
        return _parts(query.left) + _parts(query.right)
    return _parts(query.this) if isinstance(query, exp.Subquery) else [query]
