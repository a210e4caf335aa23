import json
from types import SimpleNamespace

import pytest
from fastapi.responses import Response

from marsql_core.http.auth import Authenticator
from marsql_core.settings.sections import DatabaseSettings, KeySettings, Limits
from marsql_sandbox.app import create_app
from marsql_sandbox.sandbox import LocalSandbox
from marsql_trainer.cluster.manifest import SANDBOX_TOKEN, SANDBOX_URL
from tests.engines.tiny import build_tiny_model
from tests.servers import serving
from tests.trainer.cluster.plans import GOLD, SCRIPT, TOKEN


@pytest.fixture(scope="session")
def scripted_model(tmp_path_factory):
    """A checkpoint, with the script that the stand-in for vLLM follows."""
    folder = build_tiny_model(tmp_path_factory.mktemp("model"), max_position_embeddings=8192)
    (folder / "script.json").write_text(json.dumps(SCRIPT))
    return folder


@pytest.fixture(scope="package")
def _served_sandbox(bookshop):
    sandbox = LocalSandbox({"bookshop": DatabaseSettings(url=str(bookshop))}, Limits())
    app = create_app(sandbox, Limits(), Authenticator({"service": KeySettings(secret=TOKEN)}))
    app.router.on_shutdown.append(sandbox.aclose)
    service = SimpleNamespace(failures=0)

    async def failing(scope, receive, send):
        fails = service.failures > 0 and scope.get("path") == "/v1/execute"
        service.failures -= fails
        await (Response(status_code=503) if fails else app)(scope, receive, send)

    with serving(failing) as service.url:
        yield service


@pytest.fixture
def service(_served_sandbox):
    """The real sandbox behind its token. The next `failures` single queries find it down."""
    _served_sandbox.failures = 0
    return _served_sandbox


@pytest.fixture
def job_variables(service, monkeypatch):
    monkeypatch.setenv(SANDBOX_URL, service.url)
    monkeypatch.setenv(SANDBOX_TOKEN, TOKEN)


@pytest.fixture
def train(marsql, bookshop, service, tmp_path, monkeypatch):
    """Runs `marsql train` for the generation agent, on one GPU, into `tmp_path/out`."""
    monkeypatch.setenv("MARSQL_TRAINING__SANDBOX_TOKEN", TOKEN)

    def run(objective, questions, *flags, database=bookshop, **tuning):
        file = tmp_path / "questions.json"
        file.write_text(json.dumps([{"question": each, "sql": GOLD} for each in questions]))
        tuning = {"gpus": 1, "batch_size": len(questions), "rollouts": 2} | tuning
        return marsql(
            *("train", objective, file, "--agent", "generation", "--out", tmp_path / "out"),
            *("--db", f"bookshop={database}", "--sandbox-url", service.url, *flags),
            *(f"--set=training.{name}={value}" for name, value in tuning.items()),
        )

    return run
