"""Ray's Jobs API, over plain HTTP: Ray's own client has no time limits, and needs all of Ray."""

import hashlib
import io
import os
import zipfile
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx
from pydantic import HttpUrl, ValidationError

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import InputError, LimitExceeded, Unauthorized, Unavailable
from marsql_core.settings.sections import is_sendable

D = TypeVar("D", bound=Data)

CONNECT_S = 5.0
SILENCE_S = 120.0
UPLOAD_MIB = 100
"""The largest body that Ray's dashboard reads."""

State = Literal["pending", "running", "succeeded", "failed", "stopped"]


class JobStatus(Data):
    """Ray's own record also holds the job's variables, secrets among them; this does not."""

    job: str
    status: State
    out: str | None
    started_at: datetime | None
    ended_at: datetime | None
    cause: str | None
    """What a pending job waits for, or the last line that a failed one wrote."""

    @property
    def ended(self) -> bool:
        return self.status not in ("pending", "running")


class _Version(Data):
    ray_version: str


class _Logs(Data):
    logs: str


class _RayJob(Data):
    status: Literal["PENDING", "RUNNING", "SUCCEEDED", "FAILED", "STOPPED"]
    message: str | None = None
    metadata: dict[str, str] | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None


class Jobs:
    def __init__(self, address: str) -> None:
        try:
            url = HttpUrl(address if "://" in address else f"http://{address}")
        except ValidationError:
            raise InputError(
                "Ray's address is its dashboard's, as http://127.0.0.1:8265."
            ) from None
        self._url = str(url).rstrip("/")
        self._where = f"Ray's Jobs API at {httpx.URL(self._url).copy_with(userinfo=b'')}"
        token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
        if token and not is_sendable(token):
            raise InputError("RAY_AUTH_TOKEN must be printable ASCII with no spaces.")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def check(self) -> None:
        self._read(_Version, self._send("GET", "version", timeout=CONNECT_S))

    def upload(self, folder: Path) -> str:
        """Store a folder in the cluster, and return the name under which a job can start in it."""
        archive = _zipped(folder)
        if len(archive) > UPLOAD_MIB * 2**20:
            raise LimitExceeded(
                f"The job's data is {len(archive) / 2**20:.0f} MiB compressed, and Ray takes "
                f"{UPLOAD_MIB} MiB. Train on fewer questions."
            )
        name = f"_ray_pkg_{hashlib.sha256(archive).hexdigest()[:16]}.zip"
        self._send("PUT", f"packages/gcs/{name}", content=archive)
        return f"gcs://{name}"

    def start(self, job: str, out: str, **request: Any) -> None:
        self._send("POST", "jobs/", json={"submission_id": job, "metadata": {"out": out}} | request)

    def status(self, job: str) -> JobStatus:
        record = self._read(_RayJob, self._send("GET", _path(job), job))
        explains = record.status in ("PENDING", "FAILED")
        return JobStatus(
            job=job,
            status=record.status.lower(),
            out=(record.metadata or {}).get("out"),
            started_at=record.start_time,
            ended_at=record.end_time,
            cause=_last_line(record.message or "") if explains else None,
        )

    def logs(self, job: str) -> str:
        return self._read(_Logs, self._send("GET", f"{_path(job)}/logs", job)).logs

    async def follow(self, job: str) -> AsyncIterator[str]:
        """The job's log from its start, as it is written, until the job ends."""
        import aiohttp  # slow to import

        url = f"{self._url}/api/{_path(job)}/logs/tail"
        try:
            async with (
                aiohttp.ClientSession(headers=self._headers) as session,
                session.ws_connect(url, max_msg_size=0) as socket,
            ):
                async for message in socket:
                    if message.type is aiohttp.WSMsgType.TEXT:
                        yield message.data
        except aiohttp.ClientError as error:
            raise Unavailable(f"{self._where} does not stream the log.") from error

    def stop(self, job: str) -> None:
        """Ask for the job to end, which takes Ray a few seconds."""
        self._send("POST", f"{_path(job)}/stop", job)

    def _send(
        self, method: str, path: str, job: str = "", timeout: float = SILENCE_S, **body: Any
    ) -> bytes:
        try:
            reply = httpx.request(
                method,
                f"{self._url}/api/{path}",
                headers=self._headers,
                timeout=httpx.Timeout(timeout, connect=CONNECT_S),
                # As between our services: plain HTTP goes direct, whatever the proxy variables say.
                trust_env=self._url.startswith("https"),
                **body,
            )
        except httpx.HTTPError as error:
            raise Unavailable(
                f"{self._where} cannot be reached ({str(error) or type(error).__name__}). "
                "Start the cluster, or name its dashboard with --ray-address."
            ) from error
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Unauthorized(f"{self._where} wants the cluster's token in RAY_AUTH_TOKEN.")
        if reply.status_code == httpx.codes.NOT_FOUND and job:
            raise InputError(f"{self._where} knows no job {job!r}.")
        if not reply.is_success:
            cause = _last_line(reply.text)[:200]
            raise Unavailable(f"{self._where} answered HTTP {reply.status_code}: {cause}")
        return reply.content

    def _read(self, kind: type[D], body: bytes) -> D:
        try:
            return kind.model_validate_json(body)
        except ValidationError as error:
            raise Unavailable(f"{self._where} does not answer as Ray does.") from error


def _path(job: str) -> str:
    if not job:
        raise InputError("A job's name cannot be empty.")
    return "jobs/" + quote(job, safe="").replace(".", "%2E")  # or `..` would be a step up


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _zipped(folder: Path) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as files:
        for path in sorted(folder.rglob("*")):
            files.write(path, path.relative_to(folder))
    return archive.getvalue()
