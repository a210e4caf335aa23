"""The shapes of question. Each fills a sketch in, and gives the question and its query."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from marsql.learning.questions.graph import Attribute, Use
from marsql.learning.questions.sketch import DoesNotFit, Sketch
from marsql_core.knowledge import nouns

Asked = tuple[str, str]
Ends = tuple[tuple[str, ...], tuple[str, ...]]
"""The words for the top of a ranking, and for its bottom."""

_AGGREGATES = {
    "AVG": ("average", "mean"),
    "SUM": ("total", "combined"),
    "MAX": ("highest", "maximum", "largest"),
    "MIN": ("lowest", "minimum", "smallest"),
}
_BY_SIZE: Ends = _AGGREGATES["MAX"], _AGGREGATES["MIN"]
_BY_COUNT: Ends = ("most",), ("fewest", "least")
_BY_TIME: Ends = ("latest", "most recent"), ("earliest",)
_LOOKED_UP: list[Use] = ["name", "name", "name", "text", "text", "measure", "year", "date", "id"]
_TOP = (1, 1, 1, 1, 1, 1, 3, 5, 10)


async def _narrow(sketch: Sketch, chance: float = 1) -> None:
    """The far table always has a condition, or there would be no reason to join it."""
    if sketch.steps or sketch.chance.random() < chance:
        await sketch.narrow(sketch.far)
        await _maybe_narrow(sketch, 0.3)


async def _maybe_narrow(sketch: Sketch, chance: float) -> None:
    if not sketch.is_one_row and sketch.chance.random() < chance:
        await sketch.narrow(sketch.chance.choice(sketch.tables), "name", "text", "year", "measure")


def _request(sketch: Sketch, what: str, several: bool = False) -> str:
    if sketch.chance.random() < 0.45:
        return f"What {'are' if several else 'is'} {what}?"
    return f"{sketch.say('List', 'Give', 'Show', 'Find', 'Provide', 'Tell me')} {what}."


def _label(sketch: Sketch) -> Attribute:
    label = sketch.label(sketch.subject)
    sketch.explain(_called(sketch, label), sketch.reader.quote(label.place.column))
    return label


def _called(sketch: Sketch, label: Attribute) -> str:
    return sketch.one if label.use == "name" else f"{sketch.one} {label.short_noun}"


def _require_many_rows(sketch: Sketch) -> None:
    if sketch.is_one_row:
        raise DoesNotFit


def _count(sketch: Sketch) -> str:
    if not sketch.fans_out:
        return "COUNT(*)"
    if len(key := sketch.graph.keys[sketch.subject]) != 1:
        raise DoesNotFit
    return f"COUNT(DISTINCT {sketch.reader.qualified(sketch.subject, key[0])})"


def _ranking(sketch: Sketch, what: str, label: Attribute, key: str, ends: Ends) -> Asked:
    """The question, and the end of its query."""
    top = sketch.chance.random() < 0.75
    best = f"the {sketch.say(*ends[not top])} {what}"
    bare = re.sub(r"\w+\.", "", key)
    sketch.explain(best, f"{'MAX' if top else 'MIN'}({bare})")
    may_repeat = sketch.fans_out and "(" not in key
    count, name = 1 if may_repeat else sketch.chance.choice(_TOP), _called(sketch, label)
    which = sketch.which
    if count > 1:
        question = _request(sketch, f"the {count} {nouns.plural(name)} with {best}{which}", True)
    else:
        question = sketch.say(
            f"Which {name} has {best}{which}?",
            _request(sketch, f"the {label.short_noun} of the {sketch.one} with {best}{which}"),
        )
    return question, f"ORDER BY {key}{' DESC' * top} LIMIT {count}"


def _group_by(sketch: Sketch, label: Attribute) -> str:
    """By the key too where two rows may have one label."""
    key = [] if label.identifies else sketch.graph.keys[sketch.subject]
    names = [*(sketch.reader.qualified(sketch.subject, name) for name in key), sketch.column(label)]
    return f"GROUP BY {', '.join(names)}"


async def look_up(sketch: Sketch) -> Asked:
    count = sketch.chance.choice([1, 1, 1, 2])
    outputs = [sketch.pick(sketch.subject, *_LOOKED_UP) for _ in range(count)]
    await _narrow(sketch)
    for output in outputs:
        sketch.explain(
            f"{output.short_noun} of the {sketch.one}", sketch.reader.quote(output.place.column)
        )
    what = " and ".join(output.short_noun for output in outputs)
    question = _request(
        sketch, f"the {what} of the {sketch.say(sketch.one, sketch.many)}{sketch.which}"
    )
    if count == 1 and outputs[0].use == "name" and sketch.chance.random() < 0.6:
        question = sketch.say(
            f"Which {sketch.many} are there{sketch.which}?",
            _request(sketch, f"the {sketch.one}{sketch.which}"),
            f"{sketch.say('Name', 'List')} {sketch.say('all', 'the')} {sketch.many}{sketch.which}.",
        )
    return question, sketch.select(", ".join(map(sketch.column, outputs)))


async def count(sketch: Sketch) -> Asked:
    await _narrow(sketch, 0.95)
    _require_many_rows(sketch)
    what = sketch.many + sketch.which
    question = sketch.say(
        f"How many {sketch.many} are there{sketch.which}?",
        f"How many {what} are there?",
        _request(sketch, f"the number of {what}"),
        f"Count the {what}.",
    )
    return question, sketch.select(_count(sketch))


async def distinct(sketch: Sketch) -> Asked:
    about = sketch.pick(sketch.subject, "text", "year")
    await _narrow(sketch, 0.5)
    _require_many_rows(sketch)
    what = f"{sketch.say('different', 'distinct')} {nouns.plural(about.short_noun)}"
    if about.identifies:
        raise DoesNotFit
    if sketch.chance.random() < 0.5:
        question = f"How many {what} do the {sketch.many}{sketch.which} have?"
        return question, sketch.select(f"COUNT(DISTINCT {sketch.column(about)})")
    question = _request(sketch, f"the {what} of the {sketch.many}{sketch.which}", True)
    return question, sketch.select(f"DISTINCT {sketch.column(about)}")


async def aggregate(sketch: Sketch) -> Asked:
    measure = sketch.pick(sketch.subject, "measure")
    function = sketch.say("AVG", "AVG", "SUM", "SUM", "MAX", "MIN")
    if sketch.fans_out and function in ("AVG", "SUM"):
        raise DoesNotFit
    await _narrow(sketch, 0.8)
    what = f"{sketch.say(*_AGGREGATES[function])} {measure.short_noun}"
    sketch.explain(what, f"{function}({sketch.reader.quote(measure.place.column)})")
    whose = sketch.say(f" of the {sketch.many}", "" if sketch.steps else f" of all {sketch.many}")
    question = _request(sketch, f"the {what}{whose}{sketch.which}")
    return question, sketch.select(f"{function}({sketch.column(measure)})")


async def extreme(sketch: Sketch) -> Asked:
    label, by = _label(sketch), sketch.pick(sketch.far, "measure", "measure", "year", "date")
    await _maybe_narrow(sketch, 0.5)
    _require_many_rows(sketch)
    ends = _BY_SIZE if by.use == "measure" else _BY_TIME
    question, tail = _ranking(sketch, sketch.noun(by), label, sketch.column(by), ends)
    present = [f"{sketch.column(by)} IS NOT NULL"] * bool(by.profile.nulls)
    return question, sketch.select(sketch.column(label), tail, present)


async def _grouped(sketch: Sketch) -> tuple[Attribute, str, str]:
    """The subject's label, and a figure over the far table's rows: in words, and in SQL."""
    if not sketch.fans_out:
        raise DoesNotFit
    label = _label(sketch)
    if sketch.steps[-1].to_many and sketch.chance.random() < 0.4:
        measure, function = sketch.pick(sketch.far, "measure"), sketch.say("SUM", "AVG")
        what = f"{_AGGREGATES[function][0]} {measure.noun}"
        figure = f"{function}({sketch.column(measure)})"
    else:
        what, figure = nouns.plural(nouns.singular(sketch.far)), "COUNT(*)"
        if not sketch.steps[-1].to_many:
            figure = f"COUNT(DISTINCT {sketch.reader.qualified(*sketch.steps[-1].on[0][1])})"
    if sketch.chance.random() < 0.35:
        condition = await sketch.narrow(sketch.far, "text", "year", "measure", "date")
        if condition.about.identifies:  # one row is nothing to compare
            raise DoesNotFit
    return label, what, figure


async def top_group(sketch: Sketch) -> Asked:
    label, what, figure = await _grouped(sketch)
    ends = _BY_COUNT if figure.startswith("COUNT") else _BY_SIZE
    question, tail = _ranking(sketch, what, label, figure, ends)
    return question, sketch.select(sketch.column(label), f"{_group_by(sketch, label)} {tail}")


async def each_group(sketch: Sketch) -> Asked:
    label, what, figure = await _grouped(sketch)
    what = f"number of {what}" if figure.startswith("COUNT") else what
    question = _request(sketch, f"each {_called(sketch, label)} with its {what}{sketch.which}")
    return question, sketch.select(f"{sketch.column(label)}, {figure}", _group_by(sketch, label))


async def large_groups(sketch: Sketch) -> Asked:
    label, what, figure = await _grouped(sketch)
    if not figure.startswith("COUNT"):
        raise DoesNotFit
    bound, name = sketch.chance.choice([1, 2, 3, 5, 10, 20, 50]), sketch.column(label)
    said, sign = sketch.chance.choice([("more than", ">"), ("at least", ">="), ("over", ">")])
    question = (
        f"Which {nouns.plural(_called(sketch, label))} have {said} {bound} {what}{sketch.which}?"
    )
    return question, sketch.select(
        name, f"{_group_by(sketch, label)} HAVING {figure} {sign} {bound}"
    )


async def commonest(sketch: Sketch) -> Asked:
    about = sketch.pick(sketch.subject, "text", "year")
    if about.identifies or sketch.fans_out:
        raise DoesNotFit
    await _narrow(sketch, 0.3)
    _require_many_rows(sketch)
    name, whose = sketch.column(about), sketch.many + sketch.which
    if sketch.chance.random() < 0.4:
        question = f"For each {about.short_noun}, how many {whose} are there?"
        return question, sketch.select(f"{name}, COUNT(*)", f"GROUP BY {name}")
    question = sketch.say(
        _request(sketch, f"the most common {about.short_noun} among the {whose}"),
        f"Which {about.short_noun} has the most {whose}?",
    )
    return question, sketch.select(name, f"GROUP BY {name} ORDER BY COUNT(*) DESC LIMIT 1")


async def above_average(sketch: Sketch) -> Asked:
    label, measure = _label(sketch), sketch.pick(sketch.far, "measure")
    said, sign = sketch.chance.choice([("above", ">"), ("below", "<")])
    whole = f"FROM {sketch.reader.source(sketch.far)}"
    if usual := sketch.usual_filters.get(sketch.far):
        whole += f" WHERE {' AND '.join(usual)}"
    mean = f"(SELECT AVG({sketch.reader.quote(measure.place.column)}) {whole})"
    which = nouns.plural(_called(sketch, label))
    question = f"Which {which} have a {sketch.noun(measure)} {said} the average?"
    outputs = "DISTINCT " * sketch.fans_out + sketch.column(label)
    return question, sketch.select(outputs, also=[f"{sketch.column(measure)} {sign} {mean}"])


async def percentage(sketch: Sketch) -> Asked:
    if sketch.fans_out:
        raise DoesNotFit
    await sketch.narrow(sketch.far, "name", "text", "year", "measure")
    _require_many_rows(sketch)
    part = sketch.conditions.pop()
    question = sketch.say(
        f"What percentage of the {sketch.many} are those {part.phrase}?",
        _request(sketch, f"the percentage of {sketch.many} {part.phrase}"),
    )
    return question, sketch.select(
        f"100.0 * SUM(CASE WHEN {part.sql} THEN 1 ELSE 0 END) / COUNT(*)"
    )


async def difference(sketch: Sketch) -> Asked:
    about = sketch.pick(sketch.far, "name", "text", "year")
    values = about.profile.values
    if (
        sketch.fans_out
        or len(values) < 2
        or not about.profile.shown
        or (about.use == "name" and not sketch.steps)
    ):
        raise DoesNotFit
    first, second = (sketch.condition(about, value) for value in sketch.chance.sample(values, 2))
    what, each = f"number of {sketch.many}", "1"
    if sketch.chance.random() < 0.4:
        measure = sketch.pick(sketch.subject, "measure")
        what, each = f"total {measure.short_noun} of {sketch.many}", sketch.column(measure)
    question = _request(
        sketch, f"the difference between the {what} {first.phrase} and {second.phrase}"
    )
    sums = (f"SUM(CASE WHEN {part.sql} THEN {each} ELSE 0 END)" for part in (first, second))
    return question, sketch.select(" - ".join(sums))


async def without(sketch: Sketch) -> Asked:
    if len(sketch.steps) != 1 or not sketch.fans_out:
        raise DoesNotFit
    step, label, reader = sketch.steps.pop(), _label(sketch), sketch.reader
    terms = [f"{reader.qualified(*a)} = {reader.qualified(*b)}" for a, b in step.on]
    terms += sketch.usual_filters.get(step.table, [])
    absent = f"NOT EXISTS (SELECT 1 FROM {reader.source(step.table)} WHERE {' AND '.join(terms)})"
    others = nouns.plural(nouns.singular(step.table))
    question = f"Which {nouns.plural(_called(sketch, label))} have no {others}?"
    return question, sketch.select(sketch.column(label), also=[absent])


async def in_order(sketch: Sketch) -> Asked:
    label, by = _label(sketch), sketch.pick(sketch.subject, "measure", "year", "date")
    await _narrow(sketch, 0.6)
    _require_many_rows(sketch)
    said, direction = sketch.chance.choice([("ascending", ""), ("descending", " DESC")])
    what = f"the {nouns.plural(_called(sketch, label))}{sketch.which}"
    question = f"List {what}, in {said} order of {by.short_noun}."
    return question, sketch.select(sketch.column(label), f"ORDER BY {sketch.column(by)}{direction}")


class Shape(NamedTuple):
    ask: Callable[[Sketch], Awaitable[Asked]]
    weight: int
    difficulty: int
    """Without its joins and conditions."""


SHAPES = [
    Shape(look_up, 30, 0),
    Shape(count, 18, 0),
    Shape(aggregate, 10, 0),
    Shape(extreme, 12, 1),
    Shape(top_group, 9, 1),
    Shape(distinct, 3, 0),
    Shape(commonest, 3, 1),
    Shape(each_group, 3, 1),
    Shape(large_groups, 2, 2),
    Shape(in_order, 2, 1),
    Shape(above_average, 2, 3),
    Shape(percentage, 3, 2),
    Shape(difference, 2, 3),
    Shape(without, 1, 3),
]
