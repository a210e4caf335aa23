import json
from collections import Counter
from pathlib import Path

import pytest

from marsql_core.contracts.errors import InputError
from marsql_trainer.cluster.manifest import SANDBOX_TOKEN, SANDBOX_URL, TRAIN, WANDB_KEY
from marsql_trainer.cluster.rows import scheduled
from marsql_trainer.cluster.submission import check_plan, stage
from marsql_trainer.problems import TrainingProblem
from tests.servers import free_port
from tests.trainer.cluster.plans import DEMONSTRATIONS, GOLD, TOKEN, plan_of, problem_of

SANDBOX = "http://sandbox:8404"


@pytest.mark.parametrize(("steps", "repeats"), [(None, [1, 1, 2]), (1, [1, 1]), (4, [2, 3, 3])])
def test_rows_fill_whole_batches_and_repeat_evenly(steps, repeats):
    rows = scheduled(plan_of("sft", batch_size=2, steps=steps), DEMONSTRATIONS)
    assert sorted(Counter(row.prompt for row in rows).values()) == repeats


async def test_a_row_carries_its_problem_whole(bookshop_sandbox, tmp_path):
    problem = await problem_of(bookshop_sandbox, "Qué géneros hay?")
    stage(plan_of(batch_size=1, gpus=1), tmp_path, [problem], [], SANDBOX, TOKEN)
    row = json.loads((tmp_path / TRAIN).read_text())
    assert TrainingProblem.model_validate_json(row["problem"]) == problem


async def test_secrets_travel_only_as_variables(bookshop_sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv(WANDB_KEY, key := "key-of-the-tracker")
    monkeypatch.delenv("WANDB_BASE_URL", raising=False)
    problem = await problem_of(bookshop_sandbox, "Which?")
    job = stage(plan_of(tracker="wandb"), tmp_path, [problem], [], SANDBOX, TOKEN)
    assert job.variables == {SANDBOX_URL: SANDBOX, SANDBOX_TOKEN: TOKEN, WANDB_KEY: key}
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(TOKEN in text or key in text for text in (job.shown(), repr(job), *files))


async def test_a_database_is_checked_by_a_query_that_ignores_the_clock(bookshop_sandbox, tmp_path):
    queries = ("SELECT date('now')", GOLD, "SELECT CURRENT_DATE")
    problems = [await problem_of(bookshop_sandbox, sql, sql) for sql in queries]
    job = stage(plan_of(), tmp_path, problems, [], SANDBOX, None)
    assert [gold.sql for gold in job.manifest.gold_checks] == [GOLD]


def test_only_rollouts_that_run_sql_need_a_sandbox():
    check_plan(plan_of("sft"), None)
    check_plan(plan_of("grpo", "grounding"), None)
    with pytest.raises(InputError, match="--sandbox-url"):
        check_plan(plan_of(), None)


def test_a_relative_output_folder_is_refused():
    with pytest.raises(InputError, match="must be absolute"):
        check_plan(plan_of(out=Path("runs")), SANDBOX)


def test_a_cluster_that_is_down_is_an_outage(marsql):
    done = marsql("train", "status", "job", "--ray-address", f"127.0.0.1:{free_port()}")
    assert (done.status, "Start the cluster" in done.err) == (3, True)
