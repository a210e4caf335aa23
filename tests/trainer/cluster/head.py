"""A real Ray head on loopback, in the environment that `.ci/install-openrlhf` leaves."""

import os
import shlex
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from tests.engines.real_servers import TOOLS
from tests.needs import missing
from tests.servers import answers, free_port, running, wait_until

STAND_INS = Path(__file__).parent / "stand_ins"

# Jobs need no Ray Client server, and no flag leaves it out. If the head takes over 30 s to start,
# as on a busy core, that server gives up and takes the head with it.
RAY = """
from ray._private.node import Node
from ray.scripts.scripts import main

Node.start_ray_client_server = lambda node: None
main()
"""


def openrlhf_python():
    if not (TOOLS / "openrlhf" / ".installed").exists():
        missing("OpenRLHF is not installed; run .ci/install-openrlhf")
    return TOOLS / "openrlhf/bin/python"


def openrlhf_variables(*paths):
    """What OpenRLHF needs to load without a GPU. `paths` hold the packages that it then lacks."""
    return {
        "PATH": f"{openrlhf_python().parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(map(str, (*paths, STAND_INS))),
        "DS_ACCELERATOR": "cpu",
        "HF_HUB_OFFLINE": "1",
    }


@contextmanager
def ray_head(variables):
    """Its one GPU is only a number in Ray's books, so OpenRLHF's two trainers have stand-ins."""
    ports = {
        option: free_port()
        for option in (
            "port",
            "dashboard-port",
            "dashboard-agent-listen-port",
            "metrics-export-port",
        )
    }
    address = f"http://127.0.0.1:{ports['dashboard-port']}"
    # Not pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        command = [
            *(openrlhf_python(), "-c", RAY, "start", "--head", "--block"),
            *("--node-ip-address=127.0.0.1", "--dashboard-host=127.0.0.1", "--disable-usage-stats"),
            *("--num-cpus=3", "--num-gpus=1", "--object-store-memory=100000000"),
            *(f"--temp-dir={home}", *(f"--{option}={port}" for option, port in ports.items())),
        ]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
        everything = inherited | _kept_on_loopback(Path(home)) | variables
        everything["PATH"] = f"{_diverted(Path(home, 'bin'))}{os.pathsep}{everything['PATH']}"
        everything["RAY_metrics_report_interval_ms"] = "1000"
        everything["RAY_worker_niceness"] = "0"  # or any other work on the core starves a job
        # Nine modules start at once, which on one busy core takes more than Ray's 30 s.
        everything["RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT"] = "120"
        with running(command, f"{address}/api/version", 120, env=everything):
            agent = f"http://127.0.0.1:{ports['dashboard-agent-listen-port']}/api/healthz"
            wait_until(lambda: answers(agent), 120)
            metrics = f"http://127.0.0.1:{ports['metrics-export-port']}/metrics"
            yield SimpleNamespace(address=address, metrics=lambda: httpx.get(metrics).text)


def _diverted(folder):
    """A `python` and a `deepspeed` that run `stand_ins` in place of the programs that train."""
    python = shlex.quote(str(openrlhf_python()))
    scripts = {
        "python": f"""
            [ "$2" = openrlhf.cli.train_ppo_ray ] && shift 2 && set -- -m without_gpu "$@"
            exec {python} "$@"
        """,
        # With no `exec`, the rank is a grandchild of Ray's worker, as under DeepSpeed's launcher.
        "deepspeed": f'{python} -m idle_rank "$@"; exit $?',
    }
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def _kept_on_loopback(home):
    # Without this file, the dashboard asks the clouds' metadata addresses where it is.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        # Otherwise Ray finds its own address by a route to the internet.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{free_port()}",
    }
