"""The Training dashboard's queries: their arithmetic, their names, and a real cluster's data."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import yaml
from fastapi import FastAPI

from tests.deploy.host import PORTUGAL, Host
from tests.deploy.monitoring import DASHBOARDS, DEPLOY, prometheus, queries_of, query_of
from tests.deploy.tools import compose, run, tool
from tests.needs import ROOT
from tests.servers import free_port, running, serving, wait_until
from tests.trainer.cluster.head import RAY

PREFIX = "ray_marsql_train_"
QUERIES = queries_of("training")
NAMES = set(re.findall(r"\w*marsql_\w+", " ".join(QUERIES)))

# How much each series gains in a minute. The job `lucky` has never lost a reward or retried.
GAINS = {
    'episodes_total{job_name="a", outcome="right", WorkerId="1"}': 120,
    'episodes_total{job_name="a", outcome="right", WorkerId="2"}': 180,
    'episodes_total{job_name="a", outcome="wrong"}': 120,
    'episodes_total{job_name="a", outcome="bad_format"}': 120,
    'episodes_total{job_name="a", outcome="unfinished"}': 60,
    'reward_gained_total{job_name="a"}': 300,
    'reward_lost_total{job_name="a"}': 180,
    'turns_sum{job_name="a"}': 1500,
    'turns_count{job_name="a"}': 600,
    'sandbox_retries_total{job_name="a"}': 6,
    'episodes_total{job_name="lucky", outcome="right"}': 60,
    'reward_gained_total{job_name="lucky"}': 60,
    'turns_sum{job_name="lucky"}': 60,
    'turns_count{job_name="lucky"}': 60,
}
SHOWN = {
    "Mean reward": {"a": 0.2, "lucky": 1},
    "Right": {"a": 0.5, "lucky": 1},
    "Format failures": {"a": 0.2, "lucky": 0},
    "Unfinished": {"a": 0.1, "lucky": 0},
    "Turns": {"a": 2.5, "lucky": 1},
    "Retries": {"a": 6, "lucky": 0},
}

ROLLOUTS = """
import time, ray

@ray.remote(num_gpus=1)
class Player:
    def __init__(self):
        from marsql_trainer.cluster.metrics import Metrics

        self.metrics = Metrics("a")

    def play(self):
        from marsql_trainer.rewards import EpisodeScore

        for reward, outcome in (1, "right"), (0, "wrong"), (-1, "bad_format"), (-1, "unfinished"):
            self.metrics.episode(EpisodeScore(reward, outcome, reward > 0, turns=3))
        self.metrics.query(0.03)
        self.metrics.retry()

player = Player.remote()
while True:
    ray.get(player.play.remote())
    time.sleep(0.2)
"""


def test_each_panel_works_out_its_figure_for_the_chosen_job(tmp_path):
    cases = [
        {
            "expr": f"round(1000 * sum({query_of(panel['targets'][0], '5m', job_name)}))",
            "eval_time": "1h",
            "exp_samples": [{"labels": "{}", "value": 1000 * figure}],
        }
        for panel in DASHBOARDS["training"]["panels"]
        for job_name, figure in SHOWN.get(panel["title"], {}).items()
    ]
    assert SHOWN.keys() <= {panel["title"] for panel in DASHBOARDS["training"]["panels"]}
    series = [{"series": PREFIX + name, "values": f"0+{gain}x60"} for name, gain in GAINS.items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": cases}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    run(tool("promtool"), "test", "rules", tmp_path / "test.yml")


def test_the_dashboard_and_the_docs_have_the_metrics_that_rollouts_declare():
    source = (ROOT / "trainer/marsql_trainer/cluster/metrics.py").read_text()
    declared = {
        name + "_total" * (kind == "Counter")
        for kind, name in re.findall(r'(Counter|Histogram)\(\s*"marsql_train_(\w+)"', source)
    }
    used = {name.removeprefix(PREFIX) for name in NAMES if name.startswith("ray_")}
    assert {re.sub(r"_(sum|count|bucket)$", "", name) for name in used} == declared
    section = (ROOT / "docs/reference/monitoring.md").read_text().partition("\n## Training\n")[2]
    assert all(f"`{name}`" in section for name in declared)


class Cluster:
    """The profile's services as processes on loopback, with a card that is only a number."""

    def __init__(self, stack, folder):
        self.host = Host(compose(train=True), folder)
        self.jobs = free_port()
        self.metrics = {}
        self._stack, self._folder = stack, folder
        self._nowhere = stack.enter_context(serving(FastAPI()))
        # Not pytest's folder, whose path is too long for a socket.
        home = tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
        self._home = stack.enter_context(home)

    def start_sandbox(self):
        self.host.initialise()
        name = "training-sandbox"
        self._start(name, self.host.command(name), self.host.ports[name], self.host.options(name))

    def start_tensorboard(self):
        (self._folder / "runs").mkdir()
        port = self.host.ports["tensorboard"] = free_port()
        command = [*self.host.command("tensorboard"), "--load_fast=false"]
        self._start("tensorboard", command, port, self.host.options("tensorboard"))

    def start_head(self):
        """Kept on loopback, Ray lets no worker join. So the head has the card, and is scraped as
        both. Of two flags with one name, Ray takes the later."""
        name, metrics = "ray-head", free_port()
        self.metrics = {(name, 8080): metrics, ("ray-worker", 8080): metrics}
        command = [
            *("bash", DEPLOY / "trainer/start-ray.sh", *self.host.command(name)),
            *(f"--port={free_port()}", f"--dashboard-port={self.jobs}", f"--temp-dir={self._home}"),
            *("--node-ip-address=127.0.0.1", "--dashboard-host=127.0.0.1"),
            *("--num-cpus=1", "--num-gpus=1", "--object-store-memory=100000000"),
            *("--min-worker-port=0", "--max-worker-port=0"),
            f"--dashboard-agent-listen-port={free_port()}",
            f"--metrics-export-port={metrics}",
        ]
        (ray := Path(self._home, "ray-program", "ray")).parent.mkdir()
        ray.write_text(f"#!{sys.executable}{RAY}")
        ray.chmod(0o755)
        variables = self.host.options(name)["env"]
        variables |= {
            "PATH": f"{ray.parent}:{Path(sys.executable).parent}:{os.defpath}",
            "HOME": self._home,
            "RAY_USAGE_STATS_REPORT_URL": self._nowhere,
            # Otherwise Ray finds its own address by a route to the internet.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_worker_niceness": "0",  # or any other work on the core starves the job
            "RAY_metrics_report_interval_ms": "1000",
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "120",
        }
        self._start(name, command, self.jobs, {"env": variables})

    def _start(self, name, command, port, options):
        """Waits until the service passes its own health check."""
        _, *words = self.host.services[name]["healthcheck"]["test"]
        check = [re.sub(r"(?<=127\.0\.0\.1:)\d+", str(port), word) for word in words]
        url = re.search(r"http://[^']+", check[-1])[0]
        self._stack.enter_context(running(command, url, 120, **options))
        path = f"{Path(sys.executable).parent}:{os.defpath}"
        subprocess.run(check, env={"PATH": path}, check=True, capture_output=True)


@pytest.mark.slow
def test_the_profiles_services_are_healthy_and_every_query_has_data(tmp_path):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path / "volumes")
        cluster.start_sandbox()
        cluster.start_tensorboard()
        cluster.start_head()
        host = cluster.host
        job = {"entrypoint": 'python -c "$ROLLOUTS"'}
        job["runtime_env"] = {"env_vars": {"ROLLOUTS": ROLLOUTS}}
        jobs = f"http://127.0.0.1:{cluster.jobs}/api/jobs/"
        job = httpx.post(jobs, json=job, timeout=120).raise_for_status().json()["submission_id"]
        values = stack.enter_context(
            prometheus(host, tmp_path / "prometheus", "training.yml", cluster.metrics)
        )

        def execute(secret):
            return httpx.post(
                f"{host.url('training-sandbox')}/v1/execute",
                json={"database": "bookshop", "sql": PORTUGAL},
                headers={"Authorization": f"Bearer {host.secret(secret)}"},
                timeout=30,
            )

        empty = {*QUERIES, *NAMES}  # the names too, since an `or` would hide a wrong one

        def filled():
            assert execute("training-token").json()["status"] == "ok"
            empty.difference_update([query for query in empty if values(query)])
            time.sleep(0.5)
            return not empty

        with suppress(AssertionError):
            wait_until(filled, 120)
        assert not empty, (sorted(empty), httpx.get(jobs + job).json())
        assert execute("service-token").status_code == 401
        assert values(f'count({PREFIX}episodes_total{{job="ray-worker"}})') == [4]
        assert values(f"sum({PREFIX}turns_sum) / sum({PREFIX}turns_count)") == [3]
        assert values('up{job=~"ray-head|ray-worker|training-sandbox"}') == [1, 1, 1]
