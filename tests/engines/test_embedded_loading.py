import asyncio
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from marsql_core.contracts.errors import ModelUnavailable
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.settings.sections import DEMO_MODEL, EngineSettings
from tests.engines.tiny import build_tiny_model

PROGRAM = """
import asyncio, sys
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.port import Message, Sampling
from marsql_core.contracts.errors import ModelUnavailable
from marsql_core.settings.sections import EngineSettings

async def main():
    engine = EmbeddedEngine(EngineSettings(model="acme/tiny"))
    try:
        print((await engine.info()).revision)
    except ModelUnavailable as error:
        assert not sys.modules.get("torch")
        return print(error)
    calls = [engine.complete([Message("user", "Hi")], Sampling(n)) for n in (1, 4000)]
    await asyncio.wait(map(asyncio.create_task, calls), return_when="FIRST_COMPLETED")

asyncio.run(main())
"""


def run_program(home, prelude="", **variables):
    """In a process of its own: the hub reads its variables once, and torch is imported once."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    done = subprocess.run(
        [sys.executable, "-c", prelude + PROGRAM],
        env=environment | {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def cache_tiny_model(home):
    repository = home / "hub" / "models--acme--tiny"
    folder = build_tiny_model(repository / "snapshots" / ("c0de" * 10))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(folder.name)
    return folder


async def info(folder):
    engine = EmbeddedEngine(EngineSettings(model=str(folder)))
    try:
        return await engine.info()
    finally:
        await engine.aclose()


@pytest.mark.slow
def test_a_cached_model_runs_offline_in_silence_and_exits_without_being_closed(tmp_path):
    folder = cache_tiny_model(tmp_path)
    assert run_program(tmp_path) == folder.name + "\n"


def test_half_a_download_is_refused_offline(tmp_path):
    (cache_tiny_model(tmp_path) / "model.safetensors").unlink()
    assert "Cannot load the model acme/tiny" in run_program(tmp_path)


def test_a_model_that_is_not_cached_is_refused_offline(tmp_path):
    assert "the hub cannot be reached" in run_program(tmp_path)


@pytest.mark.parametrize("status", [403, 404])
def test_a_refusal_by_the_hub_is_one_line_before_torch_is_imported(tmp_path, status):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        output = run_program(tmp_path, HF_HUB_OFFLINE="0", HF_ENDPOINT=endpoint, no_proxy="*")
        hub.shutdown()
    [line] = output.splitlines()
    assert f"HTTP {status}" in line
    assert line.endswith(f"--model {DEMO_MODEL}")


def test_a_hub_that_is_down_is_not_retried(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        output = run_program(tmp_path, HF_HUB_OFFLINE="0", HF_ENDPOINT=endpoint, no_proxy="*")
    assert "the hub cannot be reached" in output


def test_without_torch_the_error_names_the_extra(tmp_path):
    assert "`local` extra" in run_program(tmp_path, "import sys; sys.modules['torch'] = None")


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("chat_template.jinja", None, "no chat template"),
        ("config.json", None, "no config.json"),
        ("config.json", "{", "Cannot load"),
        ("config.json", '{"model_type": "mamba"}', "a mamba model needs a server"),
        ("model.safetensors", None, "weights are missing"),
        ("model.safetensors", "junk", "Cannot load"),
    ],
)
async def test_a_folder_that_cannot_be_run_is_refused(tmp_path, file, content, cause):
    (build_tiny_model(tmp_path) / file).unlink()
    if content:
        (tmp_path / file).write_text(content)
    with pytest.raises(ModelUnavailable, match=cause):
        await info(tmp_path)


async def test_missing_weights_are_not_made_up(tmp_path):
    build_tiny_model(tmp_path / "shallow", num_hidden_layers=1)
    folder = build_tiny_model(tmp_path / "deep")
    (tmp_path / "shallow" / "model.safetensors").replace(folder / "model.safetensors")
    with pytest.raises(ModelUnavailable, match="its weights lack"):
        await info(folder)


async def test_a_later_call_tries_to_load_again(tmp_path):
    engine = EmbeddedEngine(EngineSettings(model=str(tmp_path / "model")))
    with pytest.raises(ModelUnavailable, match="no such folder"):
        await engine.ready()
    build_tiny_model(tmp_path / "model")
    await engine.ready()
    await engine.aclose()


async def test_cancelling_one_call_does_not_cancel_the_loading_for_another(tmp_path):
    engine = EmbeddedEngine(EngineSettings(model=str(build_tiny_model(tmp_path))))
    impatient, patient = asyncio.create_task(engine.info()), asyncio.create_task(engine.info())
    await asyncio.sleep(0)
    impatient.cancel()
    assert (await patient).embedded
    await engine.aclose()


async def test_a_folders_revision_changes_with_its_weights(tmp_path):
    first = await info(build_tiny_model(tmp_path))
    assert await info(tmp_path) == first
    assert (
        await info(build_tiny_model(tmp_path, initializer_range=0.1))
    ).revision != first.revision
