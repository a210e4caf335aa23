"""One self-contained HTML page about one run or several."""

from marsql_evaluation.report.page import render_report

__all__ = ["render_report"]
