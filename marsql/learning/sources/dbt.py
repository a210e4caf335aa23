"""A dbt project's manifest: its descriptions and tests."""

import re
from pathlib import Path
from typing import Any

from sqlglot import exp

from marsql.learning.findings import Findings, FoundJoin, Place
from marsql.learning.reader import Reader
from marsql.learning.sources.dbt_metrics import SemanticLayer
from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.rows import parse_json, read_text

MANIFEST = "manifest.json"
ABSENT = "dbt names it, but the database lacks or hides it"
_RELATIONS = ("model", "seed", "snapshot", "source")

Node = dict[str, Any]


async def read_manifest(path: Path, reader: Reader, findings: Findings) -> None:
    manifest = parse_json(read_text(path), str(path))
    try:
        nodes: dict[str, Node] = manifest["nodes"] | manifest["sources"]
        project = _Project(nodes, reader, findings)
        for node in nodes.values():
            if node["resource_type"] in _RELATIONS:
                project.describe(node)
            elif node.get("test_metadata"):
                project.read_test(node)
        layer = SemanticLayer(manifest, project.tables, reader, findings)
        await layer.read()
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a manifest of dbt 1.5 or later ({error!r}).") from None


class _Project:
    def __init__(self, nodes: dict[str, Node], reader: Reader, findings: Findings) -> None:
        self._nodes, self._reader, self._findings = nodes, reader, findings
        self.tables = {
            name: table
            for name, node in nodes.items()
            if node["resource_type"] in _RELATIONS and (table := self._table(node))
        }
        """By the id of the node."""

    def describe(self, node: Node) -> None:
        if node["unique_id"] not in self.tables:
            self._findings.skipped[ABSENT].append(node["name"])
            return
        for column, about in [("", node), *node["columns"].items()]:
            if (text := about.get("description")) and (place := self._place(node, column)):
                self._findings.descriptions.setdefault(place, text.strip())

    def read_test(self, test: Node) -> None:
        kind, arguments = test["test_metadata"]["name"], test["test_metadata"]["kwargs"]
        if kind not in ("accepted_values", "relationships"):
            return
        column = test.get("column_name") or arguments["column_name"]
        if not (place := self._place(self._called(test, arguments["model"]), column)):
            return
        if kind == "accepted_values":
            self._findings.labels.setdefault(place, list(map(str, arguments["values"])))
        elif parent := self._place(self._called(test, arguments["to"]), arguments["field"]):
            self._findings.joins.setdefault(place, FoundJoin(parent, "a dbt test"))

    def _table(self, node: Node) -> str | None:
        name = node.get("identifier") or node.get("alias") or node["name"]
        return self._reader.names.table(exp.table_(name, db=node["schema"]))

    def _called(self, test: Node, call: str) -> Node:
        """The node of a `ref('orders')` or a `source('shop', 'orders')`."""
        quoted = re.findall(r"""(?<![=\w])['"]([^'"]+)['"]""", call)
        used = (self._nodes[name] for name in test["depends_on"]["nodes"])
        kind_is_source = "source(" in call
        return next(
            (
                node
                for node in used
                if node["name"] in quoted[-1:]
                and (node["resource_type"] == "source") == kind_is_source
            ),
            {"unique_id": "", "name": call},
        )

    def _place(self, node: Node, column: str) -> Place | None:
        if table := self.tables.get(node["unique_id"]):
            found = column and self._reader.names.column(table, column.strip('"`'))
            if found is not None:
                return Place(table, found)
        self._findings.skipped[ABSENT].append(f"{node['name']}.{column}")
        return None
