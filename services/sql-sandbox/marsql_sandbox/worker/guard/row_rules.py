"""From `[databases.NAME.rows]` and a description to a condition for each table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from sqlglot import exp

from marsql_sandbox.worker.catalogue import bare_name, path_of
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.conditions import Compared, Parameter, RowCondition
from marsql_sandbox.worker.guard.layout import depths
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.tokens import Token, tokenize, uncommented
from marsql_sandbox.worker.guard.trees import parse
from marsql_sandbox.worker.guard.views import visible_reads
from marsql_sandbox.worker.wire import Fields, QueryFailure

_NUMBER = re.compile(
    r"(?:u?(?:tiny|small|medium|big|huge)?int(?:eger)?\d*|unsigned|real|float\d*|double"
    r"|dec(?:imal)?|numeric)\b[^[]*",
    re.IGNORECASE,
)
_NEITHER = re.compile(r"|bool\w*|bit\b.*|any|.*\]", re.IGNORECASE)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Count, exp.Length, exp.Abs)
_TEXTUAL = (exp.Lower, exp.Upper, exp.Trim, exp.Substring)
_MARK = "marsql parameter "


def row_conditions(
    tables: list[Fields], rules: Mapping[str, str], guard: Guard, attempt: Callable[[str], object]
) -> dict[str, RowCondition]:
    """By the tables' names. `attempt` runs a query, so the engine itself checks each rule."""
    pieces: defaultdict[str, list[str | Parameter]] = defaultdict(list)
    for name, text in rules.items():
        if not (ruled := [table for table in tables if _is_named(table, name)]):
            raise _bad_rule(f"no table matches {name!r}.{guard.unmatched_rule_advice}")
        for table in ruled:
            try:
                own = _typed(list(_cut(text, guard)), table, tables, guard)
                attempt(_trial(table, own, guard))
            except QueryFailure as failure:
                raise _bad_rule(
                    f"the rule for {table['name']!r} fails: {failure.message}"
                ) from None
            pieces[table["name"]] += ["AND (" if pieces[table["name"]] else "(", *own, ")"]
    return {name: RowCondition(tuple(each)) for name, each in pieces.items()}


def exposing(
    tables: list[Fields], ruled: Mapping[str, RowCondition], guard: Guard, access: Access
) -> set[str]:
    """What has no rule of its own, and may show the rows of something that has one."""
    names = {(table["home"], bare_name(table)): table["name"] for table in tables}
    shown_by: defaultdict[str | None, set[str]] = defaultdict(set)
    unvisited = set(ruled)
    for table in tables:
        name = table["name"]
        for parent in filter(None, (names.get(tuple(p)) for p in table.get("parents", ()))):
            shown_by[parent].add(name)
            shown_by[name].add(parent)
        if table.get("kind") == "view":
            for read in visible_reads(table.get("definition"), guard, access, table["home"]) or ():
                shown_by[names[read.home, read.name]].add(name)
        elif table.get("definition"):  # a full-text index, which triggers may fill from any table
            unvisited.add(name)
    reached = set(unvisited)
    while unvisited:
        new = shown_by[unvisited.pop()] - reached
        reached |= new
        unvisited |= new
    return reached - ruled.keys()


def _bad_rule(message: str) -> QueryFailure:
    return QueryFailure("error", "bad_row_rule", message)


def _is_named(table: Fields, name: str) -> bool:
    bare = bare_name(table).casefold()
    return name.strip().casefold() in (bare, f"{table['home'].casefold()}.{bare}")


def _cut(text: str, guard: Guard) -> Iterator[str | Parameter]:
    """Without comments. `IN :name` gets its parentheses."""
    tokens = tokenize(text, guard)
    if not tokens or min(depths(tokens)) < 0 or any(token.bare == ";" for token in tokens):
        raise _bad_rule("it must be one condition, as after WHERE.")
    text, done = uncommented(text, tokens), 0
    padded = [Token("symbol", "", -1)] * 2 + tokens
    for earlier, before, colon, name in zip(padded, padded[1:], tokens, tokens[1:], strict=False):
        # Neither a cast, as in `a::int`, nor a slice, as in `a[1:n]`.
        is_joined = before.end == colon.start and (before.bare == ":" or before.kind != "symbol")
        if colon.bare == ":" and name.kind == "word" and colon.end == name.start and not is_joined:
            bare = before.bare == "in"
            yield text[done : colon.start] + "(" * bare
            yield Parameter(name.bare, bare or (earlier.bare, before.bare) == ("in", "("))
            yield ")" * bare
            done = name.end
    yield text[done:]


def _typed(
    pieces: list[str | Parameter], table: Fields, tables: list[Fields], guard: Guard
) -> list[str | Parameter]:
    """Each parameter with the type of what it is compared with."""
    marked = (p if isinstance(p, str) else f"'{_MARK}{n}'" for n, p in enumerate(pieces))
    sql = f"SELECT 1 WHERE ({' '.join(marked)})"
    tree, typed = parse(sql, tokenize(sql, guard), guard), list(pieces)

    def declared(column: exp.Column) -> str | None:
        for source in _sources(column, table, tables):
            for each in source["columns"]:
                if each["name"].lower() == column.name.lower():
                    return str(each.get("type", ""))
        return None

    def kind_of(operand: exp.Expr) -> Compared | None:
        """None for what is neither, such as a boolean."""
        if isinstance(operand, exp.Column):
            kind = declared(operand)
            if not kind:
                return "unknown"
            return (
                None
                if _NEITHER.fullmatch(kind)
                else "number"
                if _NUMBER.fullmatch(kind)
                else "text"
            )
        is_sum = isinstance(operand, _ARITHMETIC) and not operand.find(exp.Interval)
        if operand.is_number or (is_sum and not guard.converts_strings):
            return "number"
        if isinstance(operand, _TEXTUAL):
            return "text"
        return "text" if operand.is_string and not operand.name.startswith(_MARK) else "unknown"

    for column in tree.find_all(exp.Column):
        is_quoted = column.this.args.get("quoted") and not column.table
        if is_quoted and guard.dialect.quoted_name_may_be_text and declared(column) is None:
            raise _bad_rule(f"no such column: {column.name}")
    for literal in tree.find_all(exp.Literal):
        if not (literal.is_string and literal.name.startswith(_MARK)):
            continue
        parameter = typed[place := int(literal.name.removeprefix(_MARK))]
        assert isinstance(parameter, Parameter)
        user = _user_of(literal)
        kinds = [kind_of(each) for each in _operands(user) if each is not literal]
        if known := next((kind for kind in kinds if kind in ("number", "text")), None):
            typed[place] = parameter._replace(compared_with=known)
        elif guard.compares_unlike_types and isinstance(user, exp.Connector | exp.Not | exp.Where):
            typed[place] = parameter._replace(compared_with="number")
        elif guard.compares_unlike_types and "unknown" in kinds and _may_pass_by_type(user):
            raise _bad_rule(
                f"the type of :{parameter.name} cannot be told, and as text it could let every row "
                f"through. Write CAST(:{parameter.name} AS INTEGER), or AS TEXT."
            )
    return typed


def _user_of(operand: exp.Expr) -> exp.Expr | None:
    user = operand.parent
    while isinstance(user, exp.Paren):
        user = user.parent
    return user


def _operands(comparison: exp.Expr | None) -> list[exp.Expr]:
    if not isinstance(comparison, exp.Predicate) or isinstance(comparison, exp.Like | exp.ILike):
        return []
    return [operand.unnest() for operand in comparison.iter_expressions()]


def _may_pass_by_type(comparison: exp.Expr | None) -> bool:
    """Values of unlike types are never equal, which is safe only in a test for being equal."""
    is_equality = isinstance(comparison, exp.EQ | exp.In)
    return not is_equality or bool(comparison and comparison.find_ancestor(exp.Not))


def _sources(column: exp.Column, ruled: Fields, tables: list[Fields]) -> Iterator[Fields]:
    """The tables that a column in a rule may belong to, the innermost first."""
    select = column.parent_select
    while select:
        for named in select.find_all(exp.Table):
            if named.parent_select is select and column.table in ("", named.alias_or_name):
                yield from (each for each in tables if _is_named(each, named.name))
        select = select.parent_select
    yield ruled


def _trial(table: Fields, pieces: list[str | Parameter], guard: Guard) -> str:
    names = path_of(table["home"], bare_name(table), table.get("home_catalog", ""))
    path = [guard.dialect.quote(name, True) for name in names]
    condition = " ".join(piece if isinstance(piece, str) else "NULL" for piece in pieces)
    return f"SELECT 1 FROM {'.'.join(path)} AS {path[-1]} WHERE ({condition}) LIMIT 0"
