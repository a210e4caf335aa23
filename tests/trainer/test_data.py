import json
import re
import shutil

import pytest

from marsql.cli.training_run import serving_flags
from marsql_core.methods.papers import MARS, SQL_R1
from marsql_core.settings.sections import Tuning
from marsql_generation.guided.query import WRITES
from marsql_trainer.data.split import held_out
from marsql_trainer.data.tidy import tidy
from marsql_trainer.plan import tune
from marsql_trainer.teaching.guided import ONE_IN
from tests.scripted import giving, solution
from tests.trainer.demonstrations import COUNT, QUESTIONS, lines, plan_for, write_questions


@pytest.mark.parametrize(
    ("gold", "tidied"),
    [
        ("select  T1.TITLE from Books as T1;", "SELECT title FROM books"),
        (
            'SELECT id FROM genres WHERE name = "Travel"',
            "SELECT id FROM genres WHERE name = 'Travel'",
        ),
        (
            "SELECT b.title FROM books b JOIN genres g ON b.genre_id = g.id",
            "SELECT books.title FROM books JOIN genres ON books.genre_id = genres.id",
        ),
        ("SELECT id FROM genres WHERE id NOT IN (SELECT genre_id FROM books)", None),
        ("SELECT a.id FROM books AS a JOIN books AS b ON a.year = b.year", None),
        (
            "SELECT g.id FROM genres g EXCEPT SELECT b.id FROM books b",
            "SELECT id FROM genres EXCEPT SELECT id FROM books",
        ),
        ("SELECT (", None),
    ],
)
async def test_gold_sql_is_taught_in_one_spelling(bookshop_sandbox, gold, tidied):
    assert tidy(gold, await bookshop_sandbox.schema("bookshop")) == (tidied or gold)


def test_databases_are_held_out_whole_whatever_their_order():
    names = [f"db{number}" for number in range(40)]
    assert (
        held_out(names * 2, 0.1, 0) == held_out(reversed(names), 0.1, 0) != held_out(names, 0.1, 1)
    )
    assert len(held_out(names, 0.1, 0)) == 4


def test_the_papers_settings_are_the_defaults_and_give_way():
    mars = tune("grpo", "generation", MARS, "openrlhf", Tuning())
    assert (mars.learning_rate, mars.batch_size, mars.rollouts, mars.kl) == (1e-6, 128, 3, 0)
    r1 = tune("grpo", "sql-r1", SQL_R1, "openrlhf", Tuning(rollouts=3))
    assert (r1.learning_rate, r1.rollouts, r1.kl) == (3e-7, 3, 0.001)


def test_each_dropped_question_is_reported_with_its_cause(train, tmp_path):
    unusable = {
        "Fails?": "SELECT absent FROM books",
        "Empty?": "SELECT id FROM books WHERE id < 0",
        "Long " * 700: COUNT,
    }
    questions = write_questions(tmp_path / "mixed.json", QUESTIONS | unusable)
    ran = train("grpo", "generation", "--dry-run", questions=questions)
    dropped = lines(tmp_path / "out/training/dropped.jsonl")
    reasons = {drop["number"]: drop["reason"] for drop in dropped}
    assert reasons == {5: "gold_failed", 6: "gold_empty", 7: "too_long"}
    assert "no such column" in ran.err
    assert len(lines(tmp_path / "out/training/problems.jsonl")) == len(QUESTIONS)
    assert json.loads(ran.out)["objective"] == "grpo"


def test_a_question_is_shown_the_gold_columns_only_if_asked(train, tmp_path):
    def prompt(*flags):
        questions = write_questions(
            tmp_path / "q.json", {"Name the genres.": "SELECT year FROM books"}
        )
        train("grpo", "generation", "--dry-run", *flags, questions=questions)
        [problem] = lines(tmp_path / "out/training/problems.jsonl")
        tables = problem["rollout"]["grounded_schema"]["tables"]
        return {table["name"]: [c["name"] for c in table["columns"]] for table in tables}

    assert "name" in prompt()["genres"]
    assert prompt("--schema", "gold") == {"books": ["year"]}


def test_a_cold_start_teaches_the_turns_and_not_the_observation(train, tmp_path):
    questions = write_questions(tmp_path / "q.json", {"How many books?": COUNT})
    assert train("sft", "generation", "--dry-run", questions=questions).status == 0
    first, second = lines(tmp_path / "out/training/lessons.jsonl")
    assert first["completion"].endswith(f"<sql>{COUNT}</sql>")
    assert second["completion"].endswith(f"<solution>{COUNT}</solution>")
    assert second["prompt"].startswith(first["prompt"] + first["completion"])
    assert "10" in second["prompt"].rpartition("<observation>")[2]


def test_a_guided_model_is_taught_the_word_that_it_answers_or_declines_with(train, tmp_path):
    asked = {f"How many books are there, take {number}?": COUNT for number in range(ONE_IN)}
    questions = write_questions(tmp_path / "q.json", asked)
    train("sft", "generation", "--dry-run", "--style", "guided", questions=questions)
    *queries, order = lines(tmp_path / "out/training/lessons.jsonl")
    for question, query in zip(asked, queries, strict=True):
        assert query["prompt"].endswith(f"<sql>\n-- {question}\n")
        assert query["completion"].startswith(COUNT)
    assert order["completion"] in WRITES
    assert re.search(r"<sql>\n-- (?!How many).+\n\Z", order["prompt"])


def test_the_verifier_is_taught_as_many_right_rollouts_as_wrong(train, cast, tmp_path):
    cast.stage([solution(COUNT)], *([solution(giving(value))] for value in (1, 2, 3)))
    questions = write_questions(tmp_path / "q.json", {"How many books?": COUNT})
    train(
        "sft", "validation", "--dry-run", "--engine-url", cast.url, questions=questions, rollouts=4
    )
    taught = lines(tmp_path / "out/training/lessons.jsonl")
    verdicts = [(COUNT in one["prompt"], one["completion"].partition("<")[0]) for one in taught]
    assert sorted(verdicts) == [(False, "No"), (True, "Yes")]


def test_rollouts_outlast_a_fresh_start_and_not_a_change_of_what_made_them(train, cast, tmp_path):
    def rollouts(*flags, **settings):
        cast.stage([solution(COUNT)], [solution(giving(1))])
        flags = ["--dry-run", "--engine-url", cast.url, *flags]
        train("sft", "validation", *flags, questions=questions, rollouts=2, **settings)
        return {path: path.stat().st_ino for path in tmp_path.glob("out/training/rollouts/*")}

    questions = write_questions(tmp_path / "q.json", {"How many books?": COUNT})
    first = rollouts()
    assert len(first) == 1
    assert rollouts("--model", tmp_path / "absent") == rollouts(learning_rate=1) == first
    assert (tmp_path / "out/training/lessons.jsonl").exists()
    assert len(rollouts("--set", "agents.generation.temperature=0.1")) == 2


def test_a_run_may_resume_in_smaller_pieces(train):
    assert train("sft", "generation", "--dry-run").status == 0
    assert train("sft", "generation", "--dry-run", "--resume", micro_batch_size=1).status == 0


def test_a_model_whose_checkpoints_were_deleted_is_not_trained_over(train, tmp_path):
    train("sft", "generation", "--dry-run")
    (tmp_path / "out/config.json").write_text("{}")
    assert "trained model" in " ".join(train("sft", "generation", "--resume").err.split())


def test_a_judge_is_not_offered_as_the_model_of_every_agent():
    assert serving_flags(plan_for("sql-r1")) == ["--model", "out", "--recipe", "sql-r1"]
    assert "--model" not in serving_flags(plan_for("validation"))


def test_wandb_is_missed_before_any_data_is_prepared(train, tmp_path, monkeypatch):
    monkeypatch.setattr("marsql.cli.training.find_spec", lambda name: name != "wandb")
    assert train("sft", "generation", tracker="wandb").status == 2
    assert not (tmp_path / "out").exists()


def test_a_models_own_right_rollout_is_kept(train, cast, tmp_path):
    cast.stage([solution(giving(1))], [solution("SELECT COUNT(id) FROM books")])
    flags = ["--dry-run", "--from", "rollouts", "--engine-url", cast.url, "--generator", "scripted"]

    def prepare(gold):  # one question at a time, since plays are dealt in order of arrival
        questions = write_questions(tmp_path / "q.json", {"What of the books?": gold})
        train("sft", "generation", *flags, "--style", "chat", questions=questions, rollouts=2)

    prepare("SELECT title FROM books")
    [drop] = lines(tmp_path / "out/training/dropped.jsonl")
    assert drop["reason"] == "no_example"
    prepare(COUNT)
    [demonstration] = lines(tmp_path / "out/training/lessons.jsonl")
    assert "COUNT(id)" in demonstration["completion"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["orpo", "grounding"], "use sft or grpo"),
        (["orpo", "planner", "--backend", "openrlhf"], "no ORPO"),
        (["grpo", "generation", "--set", "training.rollouts=1"], "2 or more"),
        (["grpo", "generation", "--backend", "openrlhf"], "--sandbox-url"),
        (["sft", "validation", "--from", "rollouts"], "--from rollouts"),
        (["sft", "generation", "--style", "tools"], "`tools` style"),
        (["grpo", "generation", "--style", "tools", "--backend", "openrlhf"], "`tools` style"),
        (["grpo", "generation", "--set", "engines.default.thinking=true"], "`thinking` on"),
    ],
)
def test_a_run_that_cannot_work_is_refused_at_once(train, tmp_path, arguments, cause):
    ran = train(*arguments)
    assert ran.status == 2
    assert cause in " ".join(ran.err.split())
    assert not (tmp_path / "out").exists()


def test_a_template_that_deletes_a_tag_from_the_system_message_is_refused(
    train, untrained, tmp_path
):
    model = shutil.copytree(untrained, tmp_path / "model")
    (model / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.content.replace('/think', '') }}{% endfor %}"
    )
    ran = train("sft", "generation", "--dry-run", model=model)
    assert (ran.status, "--style chat" in " ".join(ran.err.split())) == (2, True)
    assert train("sft", "generation", "--dry-run", "--style", "chat", model=model).status == 0


def test_a_run_begun_in_the_first_chat_style_resumes_in_it(train, tmp_path):
    (folder := tmp_path / "first").mkdir()
    (folder / "style.toml").write_text('base = "chat"')
    assert train("sft", "generation", "--dry-run", "--style", folder).status == 0
    ran = train("sft", "generation", "--dry-run", "--style", "chat", "--resume")
    assert (ran.status, json.loads(ran.out)["style"]["version"]) == (0, 1)


def test_a_missing_database_stops_the_run(train, tmp_path):
    ran = train(
        "sft",
        "generation",
        "--dry-run",
        questions=write_questions(tmp_path / "q.json", database="zoo"),
    )
    assert (ran.status, "zoo" in ran.err) == (2, True)


def test_a_folder_in_use_is_left_alone(train, tmp_path):
    (tmp_path / "out").mkdir()
    (notes := tmp_path / "out/notes.txt").write_text("mine")
    assert train("sft", "generation", "--dry-run").status == 2
    assert list((tmp_path / "out").iterdir()) == [notes]
