import json

import pytest

from marsql_core.contracts.errors import InputError
from marsql_trainer.cluster import output
from tests.trainer.cluster.plans import plan_of


def claim(out, **choices):
    with output.claimed(plan := plan_of(out=out, **choices)):
        output.record(plan)


@pytest.fixture
def begun(tmp_path):
    """The folder of a run that has saved a checkpoint."""
    claim(tmp_path)
    (tmp_path / "checkpoints/_actor").mkdir(parents=True)
    (tmp_path / "checkpoints/_actor/latest").touch()
    return tmp_path


def test_a_run_with_a_checkpoint_can_only_be_resumed(begun):
    claim(begun, resume=True, steps=50)
    with pytest.raises(InputError, match="Add --resume"):
        claim(begun)


def test_a_run_whose_record_names_no_reward_resumes_with_its_recipes(begun):
    record = json.loads((begun / output.RECORD).read_text())
    del record["reward"]
    (begun / output.RECORD).write_text(json.dumps(record))
    with pytest.raises(InputError, match="the reward mars, not sql-r1"):
        claim(begun, resume=True, reward="sql-r1")
    claim(begun, resume=True)


def test_a_resumed_run_keeps_its_gpu_count(begun):
    with pytest.raises(InputError, match="a GPU count of 8, not 4"):
        claim(begun, resume=True, gpus=4)


def test_a_run_that_saved_nothing_is_begun_again_and_not_resumed(tmp_path):
    claim(tmp_path)
    claim(tmp_path)
    with pytest.raises(InputError, match="no checkpoint"):
        claim(tmp_path, resume=True)


def test_other_files_are_not_written_over(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not empty"):
        claim(tmp_path)


def test_two_jobs_cannot_share_a_folder(tmp_path):
    with output.claimed(plan_of(out=tmp_path)), pytest.raises(InputError, match="Another job"):
        claim(tmp_path)
