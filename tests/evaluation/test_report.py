import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest

from marsql_core.contracts.answers import Grounding, StopReason, Trajectory, Turn, Usage
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.results import Result, ResultColumn
from marsql_evaluation.records import Example, Marks, Record
from marsql_evaluation.report import findings, render_report
from marsql_evaluation.report.chart import lay_out
from marsql_evaluation.report.curves import Curves, accuracy_curves
from marsql_evaluation.runs import Header, Run

RIGHT = 1
"""A trajectory is given as the number that its query selects, and the gold query selects this."""


def trajectory(number, value, score=None, thought="Let me look."):
    sql = f"SELECT {value} FROM t"
    return Trajectory(
        number=number,
        stop_reason=StopReason.SOLUTION,
        sql=sql,
        result=Result(status="ok", rows=[[value]], fingerprint=str(value), columns=[column("n")]),
        score=score,
        turns=[
            Turn(thought=thought, action="sql", sql="SELECT * FROM pet", observation="Rex | 3"),
            Turn(action="solution", sql=sql),
        ],
    )


def column(name):
    return ResultColumn(name=name, type="text")


def record(index, *values, scores=None, database="pets", difficulty=None, **fields):
    """A question whose first trajectory was picked."""
    outcomes = ["right" if value == RIGHT else "wrong" for value in values]
    scores = scores or [None] * len(values)
    return Record(
        index=index,
        example=Example(
            id=f"q{index}",
            database=database,
            question=f"Question {index}?",
            sql=f"SELECT {RIGHT}",
            difficulty=difficulty,
        ),
        sql=f"SELECT {values[0]} FROM t",
        trajectories=list(map(trajectory, range(len(values)), values, scores)),
        marks={"bird": Marks(picked=outcomes[0], trajectories=outcomes)},
    ).replace(**fields)


def run(*records, path="run.jsonl", **header):
    usual = {"questions_file": "dev.json", "questions_hash": "abc", "settings": {}}
    return Run(Path(path), Header(**usual | {"planned": len(records)} | header), list(records))


def answering(*values, **options):
    return run(*(record(index, value) for index, value in enumerate(values)), **options)


def read(section, *runs):
    """The words of one section of the page."""
    page = render_report(runs, "bird")
    markup = re.search(f'<section id="{section}".*?</section>', page, re.DOTALL)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup.replace("<wbr>", ""))).split())


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_accuracy_comes_with_its_interval_and_its_metric():
    assert "75.0% 95% interval 30.1 to 95.4 Right 3 of 4" in read("accuracy", answering(1, 1, 1, 2))
    assert "under the <code>bird</code> metric" in render_report([answering(1)], "bird")


def test_cost_is_the_mean_of_a_question():
    def costing(index, tokens, seconds):
        usage = Usage(prompt_tokens=tokens, completion_tokens=50, trajectories=1, seconds=seconds)
        return record(index, 1, usage=usage)

    assert (
        "Prompt tokens a question 2,000 Completion tokens a question 50 Seconds a question 2.5"
        in read("accuracy", run(costing(0, 1000, 2), costing(1, 3000, 3)))
    )


def test_questions_without_marks_are_left_out_and_counted():
    words = read("accuracy", run(record(0, 1), record(1, 2, marks={}, skipped=True)))
    assert "Right 1 of 1 Left out: no database or no gold 1" in words
    assert "nfinished" not in words


def test_a_run_with_no_marks_under_the_metric_is_refused():
    with pytest.raises(InputError, match=r"No question in run\.jsonl is scored under `spider`"):
        render_report([answering(1)], "spider")


def test_a_report_of_no_runs_is_refused():
    with pytest.raises(InputError, match="at least one run"):
        render_report([], "bird")


def test_an_unfinished_run_says_how_far_it_got():
    assert "Unfinished: 2 of 30 questions" in read("accuracy", answering(1, 2, planned=30))


@pytest.mark.parametrize("section", ["accuracy", "comparison", "curves", "losses", "breakdown"])
def test_an_oracle_schema_is_marked_wherever_the_run_has_figures(section):
    honest = run(record(0, 1, 2))
    assert "oracle schema" in read(section, honest, run(record(0, 1, 2), oracle_schema=True))
    assert "oracle" not in read(section, honest, honest)


def test_each_selector_has_a_curve_under_the_ceiling():
    words = read(
        "curves",
        run(
            record(0, 2, 1, 1, scores=[0.9, 0.5, 0.5]),
            record(1, 2, 2, 1, scores=[0.1, 0.1, 0.9]),
            record(2, 2, 1, 3, scores=[0.1, 0.9, 0.1]),
            record(3, 1, 2, 2, scores=[0.1, 0.5, 0.5]),
        ),
    )
    assert words.endswith(
        "1 2 3 weighted 25.0 25.0 75.0 verifier 25.0 25.0 50.0 vote 25.0 25.0 25.0"
        " pass@n 25.0 75.0 100.0"
    )


def test_trajectories_without_scores_have_only_the_vote():
    assert list(accuracy_curves([record(0, 1, 2)], "bird").selectors) == ["vote"]


@pytest.mark.parametrize(
    ("most", "counts"), [(2, [1, 2]), (7, [1, 2, 4, 7]), (64, [1, 2, 4, 8, 16, 32, 64])]
)
def test_the_number_of_trajectories_doubles_up_to_all_of_them(most, counts):
    assert accuracy_curves([record(0, *range(most))], "bird").counts == counts


def test_one_trajectory_makes_no_curve():
    assert 'id="curves"' not in render_report([answering(1, 2)], "bird")


@pytest.mark.parametrize(("low", "high"), [(0, 0), (100, 100), (50, 50), (0, 100), (61.3, 78.9)])
def test_a_curve_stays_in_its_frame(low, high):
    chart = lay_out(Curves([1, 2], {"vote": [low, low]}, [low, high]))
    assert all(0 <= level <= 100 for level in chart.y_ticks)
    for x, y in chart.ceiling + chart.lines["vote"]:
        assert chart.frame.left <= x <= chart.frame.right
        assert chart.frame.top <= y <= chart.frame.bottom


def test_each_miss_is_charged_to_one_stage():
    shown = Grounding(tables={"pet": ["name"]})
    blind = {"grounding": shown, "gold_columns": {"pet": ["name", "age"]}}
    broken = Marks(picked="gold_failed", trajectories=["gold_failed"], gold_error="no such table")
    lossy = run(
        record(0, 1, **blind),
        record(1, 2, 3, **blind),
        record(2, 2, 3, grounding=shown, gold_columns={"pet": ["name"]}),
        record(3, 2, 3),
        record(4, 2, 1, **blind),
        record(5, 2, 1),
        record(6, 2, 1),
        record(7, 2, marks={"bird": broken}, **blind),
    )
    counts = re.findall(r"(Right|G\w+|Selection)(?: [^%]*?)? (\d) ([\d.]+%)", read("losses", lossy))
    assert counts == [
        ("Right", "1", "12.5%"),
        ("Grounding", "1", "12.5%"),
        ("Generation", "2", "25.0%"),
        ("Selection", "3", "37.5%"),
        ("Gold", "1", "12.5%"),
    ]
    assert "Not shown to the model: pet.age" in read("misses", lossy)
    assert "The gold query fails: no such table" in read("misses", lossy)


def test_grounding_that_was_not_recorded_is_not_called_flawless():
    assert "was not shown. not known" in read("losses", answering(1, 2))


def test_accuracy_is_broken_down_by_difficulty_and_database():
    words = read(
        "breakdown",
        run(
            record(0, 2, difficulty="challenging", database="items"),
            record(1, 1, difficulty="simple", database="items"),
            record(2, 1, difficulty="simple"),
        ),
    )
    assert "simple 2 of 2 100.0% challenging 0 of 1 0.0%" in words
    assert "items 1 of 2 50.0% pets 1 of 1 100.0%" in words


def test_runs_are_paired_by_question_whatever_their_order():
    first = answering(1, 2, 2, 2, 2, 2, 2, 2, 1, 1, path="a")
    records = answering(2, 1, 1, 1, 1, 1, 1, 1, 1).records[::-1]
    second = run(*(each.replace(index=place) for place, each in enumerate(records)), path="b")
    words = read("comparison", first, second)
    assert "+66.7 points on 9 common questions, p = 0.070 : not significant" in words
    assert "Only a is right on 1 question 1 Question 0?" in words
    assert "Only b is right on 7 questions" in words


def test_a_question_that_is_asked_twice_is_paired_twice():
    twice = run(record(0, 1), record(0, 2).replace(index=1))
    assert "+0.0 points on 2 common questions, p = 1.000" in read("comparison", twice, twice)


def test_every_later_run_is_compared_with_the_first():
    words = read(
        "comparison",
        answering(*[1] * 12, path="a"),
        answering(*[2] * 12, path="b"),
        run(record(40, 1), path="c"),
    )
    assert "b against a −100.0 points on 12 common questions, p < 0.001 : significant" in words
    assert "c against a These runs have no question in common." in words


def test_runs_with_different_gold_queries_are_flagged():
    corrected = record(0, 1, example=record(0, 1).example.replace(sql="SELECT 1.0"))
    assert "different gold SQL for 1 question" in read("comparison", answering(1), run(corrected))


def test_settings_that_differ_come_first():
    words = read(
        "settings",
        answering(1, path="a", settings={"choices": {"selector": "vote", "seed": 0}}),
        answering(1, path="b", settings={"choices": {"seed": 0}, "candidates": ["x.txt"]}),
    )
    assert 'Setting a b choices.selector vote — candidates — ["x.txt"] All 7 settings' in words
    assert "choices.seed 0 0" in words


def test_a_run_is_named_by_as_little_of_its_path_as_tells_it_apart():
    runs = [answering(1, path=f"/home/ada/{folder}/run.jsonl") for folder in ("old", "new")]
    assert "new/run.jsonl against old/run.jsonl" in read("comparison", *runs)
    assert "/home" not in render_report(runs, "bird")


def test_a_miss_shows_its_trajectories_turn_by_turn_with_identical_ones_together():
    miss = record(1, 2, 2, 1, 2, scores=[0.9, 0.8, 0.3, 0.1])
    miss = miss.replace(
        example=miss.example.replace(evidence="Age is in years."),
        trajectories=[*miss.trajectories[:3], trajectory(3, 2, 0.1, thought="Another way.")],
    )
    words = read("misses", run(record(0, 1), miss))
    assert "Question 0?" not in words
    assert "Evidence Age is in years. Gold SELECT 1 Picked wrong SELECT 2" in words
    assert (
        "wrong picked 3 trajectories, best score 0.90 SELECT 2 FROM t Result n 2"
        " Identical trajectories #0 (score 0.90), #1 (score 0.80)"
        " Let me look. Runs SELECT * FROM pet Observes Rex | 3 Answers SELECT 2 FROM t"
        " Trajectory #3 (score 0.10) Another way."
    ) in words
    assert "right 1 trajectory, best score 0.30 SELECT 1" in words


def test_a_miss_with_no_query_says_why_its_trajectory_ended():
    error = Notice(code="engine", message="The engine went away.")
    failed = Trajectory(number=0, stop_reason=StopReason.FAILED, error=error)
    marks = {"bird": Marks(picked="no_answer", trajectories=["no_answer"])}
    words = read("misses", run(record(0, 2, sql=None, trajectories=[failed], marks=marks)))
    assert "Picked no answer No query." in words
    assert "no answer 1 trajectory Trajectory #0 failed The engine went away." in words


def test_a_huge_run_keeps_the_turns_of_the_picked_and_of_a_right_trajectory(monkeypatch):
    monkeypatch.setattr(findings, "MOST_TURN_CHARACTERS", 10)
    words = read("misses", run(record(0, 2, 3, 1)))
    assert "too large to show every turn" in words
    assert re.findall(r"Answers (SELECT \d)", words) == ["SELECT 2", "SELECT 1"]
    assert "SELECT 3" in words


def test_the_text_of_users_and_models_stays_text():
    text = '"></pre></title><marquee>&amp;'
    notice = Notice(code=text, message=text)
    attempt = Trajectory(
        number=0,
        stop_reason=StopReason.FAILED,
        sql=text,
        result=Result(status="ok", columns=[column(text)], rows=[[text]]),
        turns=[Turn(thought=text, action="sql", sql=text, observation=text)],
        error=notice,
    )
    miss = Record(
        index=0,
        example=Example(**dict.fromkeys(Example.model_fields.keys() - {"origin", "earlier"}, text)),
        sql=text,
        trajectories=[attempt],
        grounding=Grounding(tables={}),
        gold_columns={text: []},
        warnings=[notice],
        marks={"bird": Marks(picked="gold_failed", trajectories=["gold_failed"], gold_error=text)},
    )
    hit = miss.replace(marks={"bird": Marks(picked="right", trajectories=["right"])})
    runs = [run(miss, path="<marquee>", settings={text: text}, questions_file=text), run(hit)]
    assert "<marquee" not in render_report(runs, "bird")
    assert f"Evidence {text} Gold {text}" in read("misses", *runs)


def test_the_page_loads_nothing_and_its_links_stay_on_it():
    found = elements(render_report([run(record(0, 2, 1)), answering(1)], "bird"))
    assert not {tag for tag, _ in found} & {"script", "link", "img", "iframe", "object"}
    links = {each["href"] for _, each in found if "href" in each}
    assert "#miss-1-1" in links
    assert links <= {f"#{each['id']}" for _, each in found if "id" in each}
    (policy,) = (each["content"] for _, each in found if "http-equiv" in each)
    assert policy.startswith("default-src 'none';")
