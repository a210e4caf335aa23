import pytest

from marsql_core.contracts.ports import Precedent, Relevance, Rollout, Task
from marsql_core.contracts.values import StoredValue
from marsql_generation.guided.views import guided_task, guided_view, lead_in
from marsql_generation.revision import fit

RELEVANCE = {
    "shops": Relevance(table=0.99, columns={"id": 0.05, "city": 0.95, "country": 0.95}),
    "genres": Relevance(table=0.05, columns={"id": 0.02, "name": 0.02}),
}
POLAND = StoredValue(table="shops", column="country", value="Poland", mention="poland", score=1)
RIGHT = "SELECT city FROM shops WHERE country = 'Poland'"


@pytest.fixture
async def rollout(bookshop_sandbox):
    schema = await bookshop_sandbox.schema("bookshop")
    return Rollout(
        task=Task(database="bookshop", question="Which cities in poland have a shop?"),
        grounded_schema=schema.only({name: known.columns for name, known in RELEVANCE.items()}),
        values=[POLAND],
        relevance=RELEVANCE,
        number=0,
        seed=0,
        max_turns=1,
    )


@pytest.mark.parametrize(
    "worse",
    [
        "SELECT city FROM shops",
        "SELECT country FROM shops WHERE city = 'Poland'",
        "SELECT city, id FROM shops WHERE country = 'Poland'",
        "SELECT city, country FROM shops WHERE country = 'Poland'",
        "SELECT COUNT(city) FROM shops WHERE country = 'Poland'",
        "SELECT city FROM shops, genres WHERE country = 'Poland'",
        f"{RIGHT} OR country = 'Kenya'",
        f"{RIGHT} LIMIT 5",
        f"{RIGHT} ORDER BY city",
        "SELECT FROM WHERE",
    ],
)
def test_what_the_question_does_not_ask_for_lowers_the_fit(rollout, worse):
    assert 0 < fit(worse, rollout) < fit(RIGHT, rollout) / 4


def test_without_the_ranker_there_is_no_fit(rollout):
    assert (fit(RIGHT, rollout), fit(RIGHT, rollout.replace(relevance={}))) == (1, None)


def test_most_guided_trajectories_see_only_what_is_likely(rollout):
    assert guided_view(rollout).column_names() == {"shops": ["city", "country"]}
    assert list(guided_view(rollout.replace(number=1)).column_names()) == ["genres", "shops"]


def test_the_constants_of_a_formula_raise_no_doubt(rollout):
    assert fit(RIGHT.replace("city", "SUBSTR(city, 1, 100) || '!'"), rollout) == 1


def test_in_another_language_no_part_is_unasked_and_numbers_are_read(rollout):
    asked = rollout.replace(task=Task(database="bookshop", question="前3个城市"), values=[])
    assert fit("SELECT city FROM shops ORDER BY country DESC LIMIT 3", asked) == 1


def test_a_follow_up_may_keep_what_was_asked_before(rollout):
    before = Precedent(
        question="How many shops have an id over 2?", sql="SELECT COUNT(*) FROM shops WHERE id > 2"
    )
    alone = rollout.replace(task=rollout.task.replace(question="And only in poland?"))
    following = alone.replace(task=alone.task.replace(earlier=[before]))
    kept = f"{before.sql} AND country = 'Poland'"
    assert fit(kept, following) > 1000 * fit(kept, alone)


def test_an_example_lends_the_literals_that_its_question_does_not_say(rollout):
    def fit_with(question):
        example = Precedent(question=question, sql="SELECT id FROM shops WHERE city != 'Nowhere'")
        lent = rollout.replace(task=rollout.task.replace(examples=[example]))
        return fit(f"{RIGHT} AND city != 'Nowhere'", lent)

    assert fit_with("Which shops are real?") > 10 * fit_with("Which shops are outside Nowhere?")


def test_guided_trajectories_take_turns_at_copying_varying_and_ignoring_an_example(rollout):
    example = Precedent(question="Which ones?", sql="SELECT '```</sql>'")
    task = rollout.task.replace(examples=[example])
    four = [rollout.replace(task=task, number=number) for number in range(4)]
    shown = [(bool(guided_task(each).examples), "SELECT" in lead_in(each)) for each in four]
    assert shown == [(True, False), (False, False), (True, False), (False, True)]
    assert lead_in(four[3]) == f"-- Which ones?\nSELECT '`&lt;/sql>';\n-- {task.question}\n"
