"""Jobs go from our command line to a real Ray head."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest

from marsql_core.prompting.styles import own_style
from marsql_trainer.cluster.jobs import Jobs
from tests.servers import wait_until
from tests.trainer.cluster.head import openrlhf_variables, ray_head
from tests.trainer.cluster.plans import LOOK, SOLVE, TOKEN

pytestmark = pytest.mark.slow

WAIT_S = 300


@pytest.fixture(scope="module")
def head():
    with ray_head(openrlhf_variables()) as head:
        yield head


@pytest.fixture
def submit(train, head, scripted_model):
    def run(objective, questions, *flags, **choices):
        where = ("--model", scripted_model, "--ray-address", head.address)
        done = train(objective, questions, *where, *flags, **choices)
        assert done.status == 0, done.err
        return done.out.strip()

    return run


@pytest.fixture
def ask(marsql, head):
    return lambda *words: marsql("train", *words, "--ray-address", head.address)


def test_a_grpo_job_plays_its_rollouts_against_the_sandbox(submit, ask, head, service, tmp_path):
    service.failures = 1
    job = submit("grpo", ["Who explores?", "Who is wrong?"])
    log = ask("logs", job, "--follow")
    status = ask("status", job, "--json")
    out = tmp_path / "out"
    assert (status.json["status"], status.json["out"]) == ("succeeded", str(out)), log.out
    assert f"The model is in {out}." in log.out
    assert TOKEN not in log.out + status.out

    rollouts = json.loads((out / "rollouts.json").read_text())
    assert sorted(rollout["reward"] for rollout in rollouts) == [0, 0, 1, 1]
    assert {rollout["learnt"] for rollout in rollouts if rollout["reward"]} == {LOOK + SOLVE}
    assert own_style(str(out)).inline

    def counted(name, label=""):
        lines = re.findall(rf"(?m)^ray_marsql_train_{name}_total{{(.*)}} (\S+)", head.metrics())
        return [float(value) for labels, value in lines if job in labels and label in labels]

    wait_until(lambda: counted("episodes", 'outcome="right"') == [2])
    assert counted("sandbox_retries") == [1]


def test_a_stopped_job_leaves_no_process_and_can_be_resumed(submit, ask, head, tmp_path):
    job = submit("sft", ["Who explores?"])

    def rank():
        assert not Jobs(head.address).status(job).ended, ask("logs", job).out
        return re.search(r"The rank is process (\d+)", Jobs(head.address).logs(job))

    process = psutil.Process(int(wait_until(rank, WAIT_S)[1]))
    assert f"{job}: running for" in ask("status", job).out
    wait_until(lambda: own_style(str(tmp_path / "out/checkpoints/global_step1_hf")))

    assert f"{job}: stopped after" in ask("stop", job).err
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    assert "The checks passed" in ask("logs", job).out

    resumed = submit("sft", ["Who explores?"], "--resume")
    assert f"{resumed}: succeeded" in ask("logs", resumed, "--follow").err


@pytest.fixture
def refusal(submit, ask):
    """Why a job failed, which it must do before OpenRLHF starts and asks for a GPU."""

    def run(**choices):
        job = submit("grpo", ["Who explores?"], **choices)
        log = ask("logs", job, "--follow").out
        status = ask("status", job, "--json").json
        assert status["status"] == "failed"
        assert "The checks passed" not in log
        assert "Traceback" not in log
        return status["cause"]

    return run


def test_a_job_does_not_wait_for_gpus_that_the_cluster_lacks(refusal):
    assert "needs 2 GPUs, and the cluster has 1" in refusal(gpus=2)


def test_a_node_that_the_sandbox_turns_away_is_named(refusal, monkeypatch):
    monkeypatch.setenv("MARSQL_TRAINING__SANDBOX_TOKEN", "another-token")
    assert re.match(r"Error: On the node \S+: .*training.sandbox_token", refusal())


def test_a_sandbox_with_other_data_is_refused(refusal, bookshop, tmp_path):
    other = shutil.copy(bookshop, tmp_path)
    with closing(sqlite3.connect(other)) as database, database:
        database.execute("UPDATE genres SET name = 'Other' WHERE id = 1")
    assert "not the database that the data was prepared on" in refusal(database=other)


def test_an_unknown_job_is_wrong_use(ask):
    for verb in ("status", "logs", "stop"):
        done = ask(verb, "no-such-job")
        assert (done.status, "knows no job" in done.err) == (2, True)


def test_a_dry_run_prints_the_commands_and_needs_no_cluster(train, scripted_model):
    flags = ("--model", scripted_model, "--backend", "openrlhf", "--dry-run")
    done = train("grpo", ["Who explores?"], *flags, **{"extra.ds.zero_stage": 2})
    assert done.status == 0, done.err
    for words in ("ray job submit", "python -m openrlhf.cli.train_ppo_ray", "--ds.zero_stage 2"):
        assert words in done.out
    assert TOKEN not in done.out + done.err
