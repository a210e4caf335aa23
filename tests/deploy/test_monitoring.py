import re
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from tests.deploy.host import PORTUGAL, Host
from tests.deploy.monitoring import ALERTS, DASHBOARDS, DEPLOY, EXPRESSIONS, QUERIES, prometheus
from tests.deploy.tools import compose, run, tool
from tests.needs import ROOT
from tests.scripted import explore, solution
from tests.stack import SERVICES

CASES = yaml.safe_load(Path(__file__).with_name("alerts.yml").read_text())


def test_promtool_accepts_the_configurations_and_their_rules():
    files = [DEPLOY / "prometheus" / name for name in ("prometheus.yml", "training.yml")]
    run(tool("promtool"), "check", "config", *files)


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_fires_on_its_trouble_alone_and_not_at_once(name, tmp_path):
    case, rule = CASES[name], ALERTS[name]
    labels = case.get("labels", {}) | rule["labels"]
    firing = [{"exp_labels": labels, "exp_annotations": rule["annotations"]}]

    def scenario(series, expected_at):
        return {
            "interval": "1m",
            "input_series": [{"series": key, "values": values} for key, values in series.items()],
            "alert_rule_test": [
                {"alertname": name, "eval_time": at, "exp_alerts": alerts}
                for at, alerts in expected_at.items()
            ],
        }

    tests = [
        scenario(CASES["healthy"], {"40m": []}),
        scenario(CASES["healthy"] | case["series"], {"1m": [], "40m": firing}),
    ]
    file = {"rule_files": [str(DEPLOY / "prometheus/alerts.yml")], "tests": tests}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(file))
    run(tool("promtool"), "test", "rules", tmp_path / "test.yml")


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_says_what_to_do_and_is_documented(name):
    assert ALERTS[name]["annotations"].keys() == {"summary", "action"}
    assert f"`{name}`" in (ROOT / "docs/reference/monitoring.md").read_text()


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboards_panels_are_distinct_and_do_not_overlap(name):
    panels = DASHBOARDS[name]["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    cells = [
        (box["x"] + across, box["y"] + down)
        for box in (panel["gridPos"] for panel in panels)
        for across in range(box["w"])
        for down in range(box["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) < 24


@pytest.mark.slow
def test_under_load_every_query_over_our_metrics_has_data(tmp_path, cast):
    async def uncached():
        return explore(f"SELECT {time.monotonic_ns()}")

    cast.stage(
        [uncached, explore("SELECT nothing FROM shops"), solution(PORTUGAL)],
        [explore("DELETE FROM shops"), solution("SELECT count(*) FROM shops")],
        verdicts=lambda _: None,  # so that answers carry a warning
    )
    # A metric's name alone too, since `or vector(0)` would hide a wrong one.
    names = re.findall(r"marsql_\w+", " ".join(EXPRESSIONS))
    empty = {query for query in (*QUERIES, *names) if "vllm:" not in query}
    services = deepcopy(compose())
    services["orchestrator"]["environment"]["MARSQL_METRICS_BY_KEY"] = "true"
    with (
        Host(services, tmp_path / "volumes").up(cast) as host,
        prometheus(host, tmp_path / "prometheus") as values,
        ThreadPoolExecutor() as callers,
    ):
        deadline = time.monotonic() + 60
        while empty and time.monotonic() < deadline:
            replies = callers.map(host.ask, [host.secret("api-key")] * 4)
            assert all(reply.is_success for reply in replies)
            empty = {query for query in empty if not values(query)}
        assert empty == set()
        assert all(values(f'up{{job="{name}"}}') == [1] for name in SERVICES)
        assert all(values(query) == [] for query in QUERIES if "vllm:" in query)  # but they parse
