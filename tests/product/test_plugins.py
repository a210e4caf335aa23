"""The example plug-in at work, and broken ones."""

import ast
import json
import shlex
import subprocess
import sys

import httpx
import pytest

from marsql import Client, InputError, connect
from tests.plugins import EXAMPLE, declare, example_installed, visible
from tests.scripted import giving, solution
from tests.stack import five_services
from tests.trainer.demonstrations import COUNT, write_questions

ONE, ALSO_ONE, TWO = giving(1), giving("0 + 1"), giving(2)
COPIES_AGAINST_VARIETY = [[solution(sql)] for sql in (TWO, TWO, TWO, ONE, ALSO_ONE)]
PRINTS_COUNT = shlex.join(["sh", "-c", f"cat >/dev/null; echo '{solution(COUNT)} and more'"])
PRINTS_A_PLAN = shlex.join(["sh", "-c", f"cat >/dev/null; echo '```{COUNT}```'"])

FAULTY = """
from marsql.plugins import Completion, Engine, ModelInfo, Recipe, Selector, Tokens

async def crash(stages):
    return 1 / 0

CRASH = Recipe(crash)
KEY = Selector(lambda group: group[9])
NUMBER = 7
PERCENT = Selector(len, confidence=lambda winner, trajectories: 50)

def engine(settings):
    raise KeyError("token")

class Fickle(Engine):
    def __init__(self, settings): ...

    async def info(self):
        return ModelInfo(name="fickle")

    async def complete(self, messages, sampling, stop=(), affinity=""):
        if any("How many books" in message.content for message in messages):
            raise KeyError("books")
        return Completion("", "stop", None, Tokens())
"""


@pytest.fixture
def example(tmp_path):
    with example_installed(tmp_path):
        yield


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "exits.py").write_text("raise SystemExit('no licence')")
    selectors = {"key": "faulty:KEY", "number": "faulty:NUMBER", "vote": "faulty:KEY"}
    groups = {
        "marsql.recipes": {"crash": "faulty:CRASH", "absent": "nowhere:X", "exits": "exits:X"},
        "marsql.selectors": selectors | {"twice": "faulty:KEY", "percent": "faulty:PERCENT"},
        "marsql.engines": {"keyless": "faulty:engine", "fickle": "faulty:Fickle"},
    }
    declare(tmp_path, "acme", groups)
    declare(tmp_path, "rival", {"marsql.selectors": {"twice": "faulty:KEY"}})
    with visible(tmp_path):
        yield


@pytest.fixture
def ask(marsql, bookshop, cast):
    where = ("--engine-url", cast.url, "--json")
    return lambda *flags: marsql("ask", bookshop, "How many books?", *where, *flags)


def test_ours_are_listed_beside_a_plug_ins(marsql, example):
    listed = marsql("plugins", "--json").json
    assert list(listed) == ["recipes", "selectors", "engines", "databases", "rewards"]
    assert listed["recipes"] == ["mars", "mats", "sql-r1", "thrifty"]
    assert "recipes    mars, mats" in marsql("plugins").out


@pytest.mark.parametrize("path", sorted(EXAMPLE.glob("*/[a-z]*.py")), ids=lambda p: p.stem)
def test_the_example_imports_nothing_of_ours_but_marsql_plugins(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {n.name for node in nodes if isinstance(node, ast.Import) for n in node.names}
    assert {module for module in modules if module.startswith("marsql")} == {"marsql.plugins"}


def test_a_recipe_goes_on_only_while_it_is_unsure(ask, cast, example):
    cast.stage([solution(ONE)])
    assert ask("--recipe", "thrifty").json["usage"]["trajectories"] == 4

    cast.stage([solution(ONE)], [solution("SELECT zz FROM yy")], fixer=lambda sql: f"```{ONE}```")
    answer = ask("--recipe", "thrifty", "--include-trajectories").json
    assert [t["number"] for t in answer["trajectories"]] == list(range(12))
    assert answer["candidates"][0]["votes"] == 12
    assert answer["usage"]["completion_tokens"] == len(cast.calls)


def test_a_selector_serves_replays_and_is_reported(marsql, bookshop, cast, example, tmp_path):
    cast.stage(*COPIES_AGAINST_VARIETY)
    questions = write_questions(tmp_path / "q.json", {"One?": ONE})
    where = ("--db", bookshop, "--engine-url", cast.url)
    run, again = tmp_path / "run.jsonl", tmp_path / "again.jsonl"
    marsql("eval", "run", questions, *where, "-n", 5, "--selector", "variety", "--out", run)
    where = ("--questions", questions, "--db", bookshop)
    marsql("eval", "select", run, *where, "--selector", "variety", "--out", again)
    for path in (run, again):
        score = marsql("eval", "score", path, *where, "--metric", "bird", "--json").json
        replayed = score["candidates"]["selectors"]
        right = score["correct"], replayed["variety"]["correct"], replayed["vote"]["correct"]
        assert right == (1, 1, 0)


def test_an_engine_answers_and_is_examined(marsql, bookshop, example):
    flags = ("--set", "engines.default.kind=command", "--model", PRINTS_COUNT)
    answer = marsql("ask", bookshop, "How many books?", "-n", 2, *flags, "--json").json
    assert (answer["sql"], answer["result"]["rows"]) == (COUNT, [[10]])
    assert "style chat" in marsql("doctor", *flags).out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--recipe", "absent"], "The recipe 'absent' of acme (nowhere:X) cannot be loaded"),
        (["--recipe", "exits"], "no licence"),
        (["--recipe", "crash"], "'crash' of acme (faulty:CRASH) failed: ZeroDivisionError"),
        (["--selector", "key"], "The selector 'key' of acme (faulty:KEY) failed: IndexError"),
        (["--selector", "number"], "(faulty:NUMBER) is of type int, and must be a Selector"),
        (["--selector", "twice"], "acme and rival both have a selector 'twice'"),
        (["--set", "engines.default.kind=keyless"], "The engine 'keyless' of acme"),
        (["--set", "engines.default.kind=fickle"], "(faulty:Fickle) failed: KeyError('books')"),
        (["--selector", "percent"], "a confidence is from 0 to 1, not 50"),
    ],
)
def test_a_broken_plug_in_is_named(ask, faulty, flags, said):
    problem = ask("-n", 2, *flags).json
    assert problem["code"] == "broken_plugin"
    assert said in problem["detail"]


def test_broken_plug_ins_stop_nothing_else_and_take_none_of_our_names(marsql, ask, faulty):
    assert ask("-n", 2, "--selector", "vote").json["sql"] == ONE
    listed = marsql("plugins", "--json")
    assert listed.json["recipes"] == ["crash", "mars", "mats", "sql-r1"]
    assert all(name in listed.err for name in ("'absent'", "'number'", "'twice'", "'vote'"))


def test_a_selector_that_fails_loses_only_its_row_of_a_score(marsql, bookshop, faulty, tmp_path):
    where = ("--questions", write_questions(tmp_path / "q.json", {"One?": ONE}), "--db", bookshop)
    (tmp_path / "a.sql").write_text(ONE)
    run = tmp_path / "run.jsonl"
    marsql("eval", "select", tmp_path / "a.sql", *where, "--selector", "vote", "--out", run)
    score = marsql("eval", "score", run, *where, "--metric", "bird", "--json").json
    assert set(score["candidates"]["selectors"]) == {"vote", "percent"}


def test_an_unknown_name_is_refused_with_the_known_ones(ask, bookshop, cast):
    assert "the recipes are mars, mats, sql-r1" in ask("--recipe", "marz").json["detail"]
    with connect(bookshop, engine_url=cast.url) as db, pytest.raises(InputError, match="vote"):
        db.ask("How many books?", selector="votes")


@pytest.mark.slow
def test_installed_by_pip_it_works_across_the_five_services(marsql, bookshop, cast, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, EXAMPLE], check=True)
    (dump := tmp_path / "tiny.sql").write_text("CREATE TABLE t (n); INSERT INTO t VALUES (7);")
    flags = [f"--db={bookshop}", f"--db={dump}", f"--set=engines.default.urls={cast.url}"]
    flags += ["--set=engines.own.kind=command", f"--set=engines.own.model={PRINTS_A_PLAN}"]
    flags += ["--set=agents.planner.engine=own"]
    with pytest.MonkeyPatch.context() as patch:  # this process, a client, does not have it
        patch.setenv("PYTHONPATH", str(tmp_path / "site"))
        with five_services(*flags) as urls, Client(url := urls["orchestrator"]) as client:
            cast.stage(*COPIES_AGAINST_VARIETY[::-1])  # so that the first four leave doubt
            chosen = ("--recipe", "thrifty", "--selector", "variety", "--json")
            answer = marsql("ask", "bookshop", "One?", "--server", url, "-n", 5, *chosen).json
            assert answer["result"]["rows"] == [[1]]
            assert (
                client.ask("Books?", database="bookshop", recipe="mats", trajectories=1).sql
                == COUNT
            )
            assert client.execute("SELECT n FROM t", database="tiny").rows == [[7]]
            assert "thrifty" in json.dumps(httpx.get(f"{url}/openapi.json").json())
