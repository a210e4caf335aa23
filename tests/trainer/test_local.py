"""Every objective takes real steps on a tiny model, and its checkpoint then serves."""

import shutil
import subprocess
import sys
import time

import pytest

from marsql.cli import main
from tests.scripted import giving, planned, solution
from tests.trainer.demonstrations import COUNT, QUESTIONS, lines, write_questions

pytestmark = pytest.mark.slow

QUESTION = "How many books are there?"
GUIDED = ("--style", "guided")


def weights(folder):
    from safetensors.torch import load_file

    return load_file(folder / "model.safetensors")


def has_moved(before, after):
    """By more than a change of precision would."""
    old, new = weights(before), weights(after)
    return max((new[name].float() - old[name].float()).abs().max() for name in old) > 2e-3


def command(bookshop, model, folder, steps):
    settings = ["lora_rank=0", "learning_rate=5e-3", "batch_size=4", "save_steps=10"]
    return [
        *("train", "sft", str(write_questions(folder / "questions.json")), "--db", str(bookshop)),
        *("--agent", "generation", "--model", str(model), "--out", str(folder / "out"), *GUIDED),
        *("--steps", str(steps), *(f"--set=training.{setting}" for setting in settings)),
    ]


@pytest.fixture(scope="module")
def taught(bookshop, untrained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    with pytest.raises(SystemExit, match="0"):
        main(command(bookshop, untrained, folder, steps=150))
    return folder / "out"


@pytest.fixture
def ask(marsql, bookshop):
    def run(model, *flags):
        short = ["--max-turns", 1, "--set", "agents.generation.max_tokens=40", "--seed", 0]
        asked = marsql("ask", bookshop, QUESTION, "--model", model, "--json", *short, *flags)
        assert asked.status in (0, 1), asked.json
        return asked.json

    return run


def test_a_model_learns_its_demonstrations_and_is_served_in_their_style(taught, untrained, ask):
    assert ask(untrained, "-n", 2)["sql"] != COUNT
    assert ask(taught, "-n", 4)["sql"] == COUNT
    assert 'base = "guided"' in (taught / "marsql-style/style.toml").read_text()
    assert list((taught / "training/tensorboard").rglob("events.*"))


def test_one_small_step_reaches_the_weights_and_follows_from_the_seed(
    train, untrained, tmp_path, monkeypatch
):
    monkeypatch.setattr("marsql_trainer.local.fitting.has_bfloat16", lambda device: True)
    questions = write_questions(tmp_path / "one.json", {QUESTION: COUNT})
    name = "model.layers.0.mlp.up_proj.weight"

    def trained():
        ran = train("sft", "generation", *GUIDED, questions=questions, learning_rate=1e-5)
        assert ran.status == 0, ran.err
        found = weights(tmp_path / "out")[name].clone()
        shutil.rmtree(tmp_path / "out")
        return found

    first = trained()
    moved = (first - weights(untrained)[name]).abs()
    assert 0 < moved.median() < moved.max() < 2e-5  # less than bfloat16 can tell apart
    assert first.equal(trained())


def test_a_finished_run_that_is_resumed_takes_no_further_step(train, tmp_path):
    flags = ("sft", "generation", *GUIDED, "--steps", 1)
    assert train(*flags, batch_size=1).status == 0
    before = {name: tensor.clone() for name, tensor in weights(tmp_path / "out").items()}
    resumed = train(*flags, "--resume", batch_size=1)
    assert (resumed.status, "Step 2/" in resumed.err) == (0, False)
    assert all(tensor.equal(before[name]) for name, tensor in weights(tmp_path / "out").items())


def test_damaged_weights_are_named(train, untrained, tmp_path):
    damaged = shutil.copytree(untrained, tmp_path / "damaged")
    (damaged / "model.safetensors").write_text("not weights")
    assert "Cannot load the model" in train("sft", "generation", model=damaged).err


def test_orpo_keeps_its_model_when_a_later_round_has_no_pair(train, tmp_path, monkeypatch):
    from marsql_trainer.builder import DatasetBuilder
    from marsql_trainer.teaching.pairs import PreferencePair

    async def pairs(self, number, model):
        found = [PreferencePair(prompt="Q ", chosen="Yes", rejected="No")] if number == 1 else []
        self.workspace.write(f"pairs-{number}", found)
        return found

    monkeypatch.setattr(DatasetBuilder, "pairs", pairs)
    for flags in [(), ("--resume",)]:
        ran = train("orpo", "planner", *flags)
        assert ran.status == 0, ran.err
        assert (tmp_path / "out/model.safetensors").exists()
        assert (tmp_path / "out/marsql-style/planner").is_dir()


def test_grpo_moves_a_model_whose_rollouts_differ(train, taught, ask, tmp_path):
    settings = {"rollouts": 4, "temperature": 1.2, "top_p": 1, "learning_rate": 3e-3}
    ran = train("grpo", "generation", "--steps", 3, "--max-turns", 2, model=taught, **settings)
    assert ran.status == 0, ran.err
    steps = lines(tmp_path / "out/training/curve.jsonl")[:-1]
    assert any(0 < step["right"] < 1 and step["grad_norm"] for step in steps)
    assert ask(tmp_path / "out", "-n", 1)["model"] == str(tmp_path / "out")


@pytest.fixture
def generator(cast):
    """Right about the first question once in three, in any recipe."""

    def stage(form):
        cast.stage(*([form(sql)] for sql in (COUNT, giving(1), "SELECT year FROM books")))
        return "--engine-url", cast.url

    return stage


@pytest.mark.parametrize(
    ("objective", "agent", "recipe"),
    [
        ("sft", "generation", "sql-r1"),
        ("sft", "grounding", "mars"),
        ("sft", "validation", "mars"),
        ("sft", "planner", "mats"),
        ("sft", "critic", "mats"),
        ("sft", "fixer", "mats"),
        ("sft", "selector", "mats"),
        ("orpo", "planner", "mats"),
        ("orpo", "critic", "mats"),
        ("orpo", "fixer", "mats"),
        ("orpo", "selector", "mats"),
    ],
)
def test_every_agent_is_trained(
    train, untrained, generator, ask, tmp_path, objective, agent, recipe
):
    flags = ["--recipe", recipe, "--steps", 2, *GUIDED]
    if agent in ("validation", "critic", "fixer", "selector"):
        flags += generator(planned if recipe == "mats" else solution)
    questions = write_questions(tmp_path / "one.json", {QUESTION: COUNT})
    ran = train(objective, agent, *flags, questions=questions, rollouts=3, learning_rate=0.02)
    assert ran.status == 0, ran.err
    assert has_moved(untrained, out := tmp_path / "out")
    assert (out / "marsql-style" / ("sql-r1" if recipe == "sql-r1" else agent)).is_dir()
    assert ask(out, "--recipe", recipe, "-n", 1)["usage"]["completion_tokens"]
    assert (out / "training/pairs-2.jsonl").exists() == (objective == "orpo")


@pytest.mark.parametrize(("agent", "recipe"), [("grounding", "mars"), ("generation", "sql-r1")])
def test_single_turn_grpo_follows_a_cold_start(train, ask, tmp_path, agent, recipe):
    flags = ["--recipe", recipe, *GUIDED]
    questions = write_questions(tmp_path / "two.json", dict(list(QUESTIONS.items())[:2]))
    full = {"questions": questions, "lora_rank": 0, "learning_rate": 5e-3}
    assert train("sft", agent, *flags, "--steps", 80, **full).status == 0
    started = (tmp_path / "out").rename(tmp_path / "started")
    ran = train(
        "grpo", agent, *flags, "--steps", 3, model=started, rollouts=6, temperature=1.2, **full
    )
    assert ran.status == 0, ran.err
    assert has_moved(started, tmp_path / "out")
    assert ask(tmp_path / "out", "--recipe", recipe, "-n", 1)["usage"]["completion_tokens"]


def test_a_killed_run_resumes(marsql, bookshop, untrained, taught, tmp_path):
    arguments, out = command(bookshop, untrained, tmp_path, steps=150), tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "marsql", *arguments]) as run:
        while not (out / "training/checkpoints/checkpoint-110").exists():
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    assert not (out / "model.safetensors").exists()
    assert "--resume" in marsql(*arguments).err
    assert "learning_rate" in marsql(*arguments, "--resume", "--set=training.learning_rate=1").err
    resumed = marsql(*arguments, "--resume")
    assert "Step 100/" not in resumed.err
    assert "Step 150/150" in resumed.err
    assert not has_moved(taught, out)  # it ends where a run that was never killed does
