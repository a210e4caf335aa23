"""The dashboards' and alerts' queries, and a real Prometheus to put them to."""

import json
import shutil
from contextlib import contextmanager

import httpx
import yaml

from tests.deploy.tools import tool
from tests.needs import ROOT
from tests.servers import free_port, running

DEPLOY = ROOT / "deploy"
DASHBOARDS = {
    path.stem: json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*.json")
}
SERVING = ("service", "agents", "sandbox")


def query_of(target, window="1m", job_name=".*"):
    text = target["expr"].replace("$__rate_interval", window).replace("$__range", "1h")
    return text.replace("$job_name", job_name)


def queries_of(*names):
    panels = [panel for name in names for panel in DASHBOARDS[name]["panels"]]
    return [query_of(target) for panel in panels for target in panel.get("targets", [])]


QUERIES = queries_of(*SERVING)
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}
EXPRESSIONS = [*QUERIES, *(rule["expr"] for rule in ALERTS.values())]


@contextmanager
def prometheus(host, folder, file="prometheus.yml", others=None):
    """Our configuration, faster, and with what DNS would say of `host` written in.

    `others` has the port that stands for each name and port that no service's command gives.
    """
    ports = {
        (name, int(word.removeprefix("--port="))): port
        for name, port in host.ports.items()
        for word in host.services.get(name, {}).get("command") or []
        if word.startswith("--port=")
    } | (others or {})
    config = yaml.safe_load((DEPLOY / "prometheus" / file).read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    for job in config["scrape_configs"]:
        job["static_configs"] = [
            {"targets": [f"127.0.0.1:{port}"], "labels": {"__meta_dns_name": name}}
            for search in job.pop("dns_sd_configs")
            for name in search["names"]
            if (port := ports.get((name, search["port"])))
        ]
    shutil.copytree(DEPLOY / "prometheus", folder)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        tool("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    with (
        running(command, f"http://{address}/-/ready"),
        httpx.Client(base_url=f"http://{address}", timeout=30) as client,
    ):

        def values(query):
            reply = client.get("/api/v1/query", params={"query": query})
            assert reply.is_success, f"{query}: {reply.text}"
            found = [series["value"][1] for series in reply.json()["data"]["result"]]
            return [float(value) for value in found if value != "NaN"]

        yield values
