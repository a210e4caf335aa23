"""The engines' command lines, against the engines themselves. No model is loaded."""

import json
import os
import re
import subprocess

import pytest

from tests.deploy.monitoring import DEPLOY, EXPRESSIONS
from tests.deploy.tools import VARIANTS, compose, engines, run
from tests.engines.real_servers import TOOLS
from tests.needs import missing

PARSE = """
import json, sys
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser, serve = FlexibleArgumentParser(), ServeSubcommand()
serve.subparser_init(parser.add_subparsers(dest="subparser")).allow_abbrev = False
for words in json.load(sys.stdin):
    options = parser.parse_args(words)
    serve.validate(options)
    assert options.enable_prefix_caching and options.model_tag == words[1]
"""


@pytest.fixture
def serve_vllm(tmp_path):
    """Runs the entry point, with a `vllm` that only prints its key and its arguments."""
    (tmp_path / "vllm").write_text('#!/bin/sh\nprintf "%s\\n" "$VLLM_API_KEY" "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "ENGINE_KEY_FILE": str(tmp_path / "key")}

    def serve(key, *arguments):
        if key is not None:
            (tmp_path / "key").write_text(key)
        command = ["sh", DEPLOY / "serve-vllm.sh", *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True).stdout.split()

    return serve


@pytest.fixture
def vllm():
    if not (TOOLS / "vllm/.installed").exists():
        missing("vLLM is not installed; run .ci/install-vllm")
    return TOOLS / "vllm"


def test_vllm_gets_its_key_off_the_command_line(serve_vllm):
    key, *arguments = serve_vllm("secret\n", "model")
    assert (key, arguments[:2]) == ("secret", ["serve", "model"])
    assert "secret" not in arguments


@pytest.mark.parametrize("key", [None, "\n"])
def test_vllm_does_not_start_without_a_key(serve_vllm, key):
    assert serve_vllm(key, "model") == []


@pytest.mark.vllm
def test_vllm_accepts_the_flags_of_every_engine(serve_vllm, vllm):
    commands = [
        serve_vllm("secret", *engine["command"])[1:]
        for variant in VARIANTS
        for engine in engines(compose(variant)).values()
    ]
    at_home = {"VLLM_HOST_IP": "127.0.0.1", "VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}
    run(vllm / "bin/python", "-c", PARSE, input=json.dumps(commands), env=os.environ | at_home)


@pytest.mark.vllm
def test_vllm_declares_every_metric_that_we_use(vllm):
    source = next(vllm.glob("lib/*/site-packages/vllm/v1/metrics/loggers.py")).read_text()
    suffixes = {"counter": "_total", "gauge": "", "histogram": "_bucket"}
    declared = re.findall(r'_(counter|gauge|histogram)_cls\(\s*name="(vllm:\w+)"', source)
    used = set(re.findall(r"vllm:\w+", " ".join(EXPRESSIONS)))
    assert used
    assert used <= {name + suffixes[kind] for kind, name in declared}
