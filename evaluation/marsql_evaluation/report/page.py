"""From runs to the page."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from marsql_core.contracts.errors import InputError
from marsql_core.prompting.result_text import result_text
from marsql_evaluation.comparisons import compare
from marsql_evaluation.records import Metric
from marsql_evaluation.report.chart import lay_out
from marsql_evaluation.report.findings import examine
from marsql_evaluation.report.settings import side_by_side
from marsql_evaluation.runs import Run


def render_report(runs: Sequence[Run], metric: Metric) -> str:
    """The page as HTML. Each run after the first is compared with the first."""
    if not runs:
        raise InputError("A report needs at least one run.")
    findings = [
        examine(run, metric, number, name)
        for number, (run, name) in enumerate(zip(runs, _names(runs), strict=True), 1)
    ]
    first, *others = findings
    page = _templates().get_template("page.html.jinja")
    return page.render(
        metric=metric,
        runs=findings,
        comparisons=[(other, compare(first.marked, other.marked, metric)) for other in others],
        settings=side_by_side([run.header for run in runs]),
    )


def _names(runs: Sequence[Run]) -> list[str]:
    """As little of each path as tells the runs apart, since the page is sent to other people."""
    paths = [run.path.parts for run in runs]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(parts[-depth:]) for parts in paths]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("marsql_evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": "{:.1f}%".format,
        "whole": "{:,.0f}".format,
        "result_text": result_text,
        "lay_out": lay_out,
    }
    return templates
