"""`marsql train status`, `logs` and `stop`."""

import asyncio
import re
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from typer import Argument, Option

from marsql.cli import options
from marsql.cli.display import err, out, plain
from marsql_core.contracts.errors import DeadlineExceeded, Unavailable
from marsql_trainer.cluster.jobs import Jobs, JobStatus

STOP_S = 60.0
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

JobName = Annotated[str, Argument(metavar="JOB", help="As printed when it was submitted.")]
RayAddress = Annotated[
    str | None, Option(metavar="URL", help="Ray's dashboard. Default: training.ray_address")
]


def status(
    *,
    job: JobName,
    ray_address: RayAddress = None,
    as_json: options.Json = False,
    config: options.Config,
) -> None:
    """Say how a job on the cluster stands."""
    found = _jobs(ray_address, config).status(job)
    if as_json:
        print(found.model_dump_json())
    else:
        out.print(plain(_described(found)), soft_wrap=True)


def logs(
    *,
    job: JobName,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
    ray_address: RayAddress = None,
    config: options.Config,
) -> None:
    """Print what a job on the cluster has written."""
    jobs = _jobs(ray_address, config)
    if not follow or jobs.status(job).ended:
        _write(jobs.logs(job))
        return

    async def relay() -> None:
        async for text in jobs.follow(job):
            _write(text)

    asyncio.run(relay())
    if not (found := jobs.status(job)).ended:
        raise Unavailable(f"Ray broke off the log, though {job} goes on. Follow it again.")
    err.print(plain(_described(found)), soft_wrap=True)


def stop(*, job: JobName, ray_address: RayAddress = None, config: options.Config) -> None:
    """End a job on the cluster. Its checkpoints stay, for --resume."""
    jobs = _jobs(ray_address, config)
    jobs.stop(job)
    deadline = time.monotonic() + STOP_S
    while not (found := jobs.status(job)).ended:
        if time.monotonic() > deadline:
            raise DeadlineExceeded(f"Ray has not ended {job} after {STOP_S:.0f} s. Try again.")
        time.sleep(0.2)
    err.print(plain(_described(found)), soft_wrap=True)


def _jobs(address: str | None, config: options.Config) -> Jobs:
    return Jobs(address or str(config.settings().training.ray_address))


def _described(found: JobStatus) -> str:
    lines = [f"{found.job}: {found.status}"]
    if found.started_at:
        elapsed = (found.ended_at or datetime.now(UTC)) - found.started_at
        seconds = max(0, round(elapsed.total_seconds()))
        lines[0] += f" {'after' if found.ended else 'for'} {timedelta(seconds=seconds)}"
    if found.out:
        lines.append(f"Output, on the cluster: {found.out}")
    if found.cause:
        lines.append(found.cause)
    return "\n".join(lines)


def _write(text: str) -> None:
    """A log quotes what the model wrote, which must not reach the terminal as commands."""
    sys.stdout.write(plain(re.sub("\r\n?", "\n", _TERMINAL_CODES.sub("", text))).plain)
    sys.stdout.flush()
