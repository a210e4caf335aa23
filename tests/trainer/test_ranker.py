import json
import shutil

import lightgbm
import numpy as np
import pytest

from marsql_grounding.ranker.weights import load_weights
from marsql_trainer.ranker import boosting
from marsql_trainer.ranker.fitting import FEWEST_DATABASES, fit
from marsql_trainer.ranker.lexicon import fit_lexicon
from marsql_trainer.ranker.questions import LabelledQuestion
from tests.grounding.schemas import Described, ranker, schema_of


def herd(number):
    """Questions on a database whose own word no other has."""
    animal = "zebu" + "abcdefghijklmnopqrstuvwxyz"[number] * 2
    schema = schema_of(**{animal: "name age weight"}, barns="size").replace(database=animal)
    asked = {
        f"Which {animal} is the oldest?": {animal: ["name", "age"]},
        f"Give the weight of the {animal}.": {animal: ["weight"]},
        f"Name the {animal}.": {animal: ["name"]},
        "What is the size of the barns?": {"barns": ["size"]},
        "Which is the oldest?": {},
    }
    return [LabelledQuestion(schema, question, "", gold) for question, gold in asked.items()]


HERDS = [labelled for number in range(FEWEST_DATABASES) for labelled in herd(number)]


def test_a_forest_predicts_what_lightgbm_does():
    chance = np.random.default_rng(0)
    values = chance.normal(size=(2000, 4)).round(1).astype(np.float32)
    labels = values[:, 0] * values[:, 1] + chance.normal(size=2000) > 0
    forest = boosting.grow(boosting.Rows(list("abcd"), values, labels, np.ones(2000)), trees=20)
    settings = boosting.SETTINGS | {"max_depth": 6}
    booster = lightgbm.train(settings, lightgbm.Dataset(values, labels), 20)
    assert forest.predict(values) == pytest.approx(booster.predict(values), abs=1e-5)


def test_the_lexicon_learns_habits_that_databases_share_and_no_ones_own_names():
    lexicon = fit_lexicon([labelled for labelled in HERDS if labelled.gold])
    assert lexicon.of("the").trust < 0.5 < lexicon.of("weight").trust
    assert "name" in lexicon.of("oldest").hints
    assert not [word for word in [*lexicon.words, *lexicon.habits] if word.startswith("zebu")]


async def test_fitted_weights_ground_a_database_that_they_have_not_seen(tmp_path):
    (path := tmp_path / "weights.npz").write_bytes(fit(HERDS * 3, lambda _: None).to_bytes())
    ground = ranker(Described(schema_of(yaks="name age weight", barns="size")), weights=path)
    grounded = await ground("Give the weight of the yaks.")
    likely = grounded.relevance["yaks"].columns
    assert likely["age"] < 0.5 < likely["weight"]
    assert (await ground("Which is the oldest?")).answerable < 0.5 < grounded.answerable


@pytest.fixture
def train(marsql, tmp_path):
    def run(files, *folders):
        paths = [tmp_path / f"{number}.json" for number in range(len(files))]
        for path, questions in zip(paths, files, strict=True):
            path.write_text(json.dumps(questions))
        flags = [part for folder in folders for part in ("--db-dir", folder)]
        return marsql("train", "ranker", *paths, *flags, "--out", tmp_path / "out.npz")

    return run


def asking(database, sql="SELECT title FROM books"):
    return {"db_id": database, "question": "List the titles of books.", "query": sql}


def test_the_command_reads_several_files_and_folders(train, bookshop, tmp_path):
    (tmp_path / "more").mkdir()
    shutil.copy(bookshop, tmp_path / "more/library.sqlite")
    files = [[asking("bookshop")], [asking("library"), asking("gone")]]
    ended = train(files, bookshop.parent, tmp_path / "more")
    said = " ".join(ended.err.split())
    assert "Left out 1 question" in said
    assert "fitted on 2 questions" in said
    assert "name" in load_weights(tmp_path / "out.npz").lexicon.words


def test_questions_with_no_usable_gold_sql_are_refused(train, bookshop, tmp_path):
    ended = train([[asking("bookshop", "SELECT 1")]], bookshop.parent)
    assert (ended.status, (tmp_path / "out.npz").exists()) == (2, False)


def test_two_folders_with_one_database_name_are_refused(train, bookshop):
    assert "named 'bookshop'" in train([[asking("bookshop")]], bookshop.parent, bookshop.parent).err
