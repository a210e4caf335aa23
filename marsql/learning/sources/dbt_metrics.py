"""dbt's semantic models and metrics, as joins, descriptions and terms."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from marsql.learning.findings import Findings, FoundJoin, Place
from marsql.learning.reader import Reader

Node = dict[str, Any]

_AGGREGATES = {
    "sum": "SUM({})",
    "average": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}
_REFERENCE = re.compile(r"""\{\{\s*(?:Time)?(?:Dimension|Entity)\(\s*['"](\w+)['"].*?\}\}""")


class NotExpressible(Exception):
    """A metric that no line of knowledge can state; the message says why."""


class SemanticLayer:
    def __init__(
        self, manifest: Node, tables: Mapping[str, str], reader: Reader, findings: Findings
    ) -> None:
        self._reader, self._findings = reader, findings
        self._metrics = {each["name"]: each for each in manifest.get("metrics", {}).values()}
        self._models = [
            (tables[name], model)
            for model in manifest.get("semantic_models", {}).values()
            for name in model["depends_on"]["nodes"]
            if name in tables
        ]
        self._measures: dict[str, str] = {}

    async def read(self) -> None:
        keys = {e["name"]: at for at, e in self._columns("entities") if e["type"] != "foreign"}
        for place, entity in self._columns("entities"):
            if entity["type"] == "foreign" and (key := keys.get(entity["name"])):
                self._findings.joins.setdefault(place, FoundJoin(key, "a dbt entity"))
        described = [(Place(table), model) for table, model in self._models]
        for place, about in [*described, *self._columns("entities"), *self._columns("dimensions")]:
            if about.get("description"):
                self._findings.descriptions.setdefault(place, about["description"].strip())
        measures = [(t, each) for t, model in self._models for each in model["measures"]]
        for table, measure in measures:
            await self._read_measure(table, measure)
        for metric in self._metrics.values():
            try:
                self._define(metric, self._formula(metric))
            except NotExpressible as reason:
                self._findings.skipped[str(reason)].append(f"the metric {metric['name']}")
        for _, measure in measures:
            if measure["name"] in self._measures and measure["name"] not in self._metrics:
                self._define(measure, self._measures[measure["name"]])

    def _columns(self, part: str) -> Iterator[tuple[Place, Node]]:
        """The entities or dimensions that are plain columns."""
        for table, model in self._models:
            for each in model[part]:
                if column := self._reader.names.column(table, each.get("expr") or each["name"]):
                    yield Place(table, column), each

    async def _read_measure(self, table: str, measure: Node) -> None:
        what, source = f"the measure {measure['name']}", self._reader.source(table)
        if (form := _AGGREGATES.get(measure["agg"])) is None:
            self._findings.skipped["its aggregate has no plain SQL form"].append(what)
            return
        formula = form.format(measure.get("expr") or measure["name"])
        if (await self._reader.run(f"SELECT {formula} FROM {source} WHERE 1 = 0")).ok:
            self._measures[measure["name"]] = f"{formula} over {source}"
        else:
            self._findings.skipped["it does not run"].append(what)

    def _define(self, named: Node, formula: str) -> None:
        text = ". ".join(filter(None, [formula, (named.get("description") or "").strip()]))
        for name in filter(None, (named["name"], named.get("label"))):
            self._findings.terms.setdefault(name.replace("_", " ").lower(), text)

    def _formula(self, metric: Node) -> str:
        given = metric.get("type_params") or {}
        match metric.get("type"):
            case "simple" if (given.get("measure") or {}).get("name") in self._measures:
                formula = self._filtered(self._measures[given["measure"]["name"]], given["measure"])
            case "ratio":
                parts = (self._input(given[side]) for side in ("numerator", "denominator"))
                formula = " divided by ".join(parts)
            case "derived":
                inputs = {i.get("alias") or i["name"]: self._input(i) for i in given["metrics"]}
                formula = re.sub(r"\w+", lambda name: inputs.get(name[0], name[0]), given["expr"])
            case "simple":
                raise NotExpressible("its measure is not known")
            case _:
                raise NotExpressible("only simple, ratio and derived metrics are read")
        return self._filtered(formula, metric)

    def _input(self, used: Node) -> str:
        if used.get("offset_window") or used.get("offset_to_grain"):
            raise NotExpressible("it compares with an earlier period")
        return f"({self._filtered(self._formula(self._metrics[used['name']]), used)})"

    def _filtered(self, formula: str, node: Node) -> str:
        for each in (node.get("filter") or {}).get("where_filters", []):
            condition = _REFERENCE.sub(
                lambda found: self._column(found[1]), each["where_sql_template"]
            )
            if "{{" in condition:
                raise NotExpressible("its filter is more than a condition on columns")
            formula += f" {'and' if ' where ' in formula else 'where'} ({condition.strip()})"
        return formula

    def _column(self, reference: str) -> str:
        """`order__status` is the dimension `status` of the model whose key is `order`."""
        *entities, name = reference.split("__")
        for place, each in [*self._columns("dimensions"), *self._columns("entities")]:
            model = next(model for table, model in self._models if table == place.table)
            own = [e["name"] for e in model["entities"] if e["type"] != "foreign"]
            if each["name"] == name and set(entities[-1:]) <= {*own, model.get("primary_entity")}:
                return self._reader.qualified(*place)
        raise NotExpressible("its filter is more than a condition on columns")
