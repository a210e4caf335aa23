"""Three agents in processes of their own share two engines."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest

from tests.servers import wait_until
from tests.stack import scripted_engine, services, started
from tests.strain.asking import ANSWERED, ask, steady_load

pytestmark = pytest.mark.slow

ENOUGH = 20
"""Questions are dealt by a hash of a random id; this many miss an engine once in a million."""
_numbers = itertools.count()


@pytest.fixture
def pair(bookshop, tmp_path):
    first, second = scripted_engine(tmp_path, 0.05), scripted_engine(tmp_path, 0.05)
    stack = services(tmp_path, f"--db={bookshop}", f"--engine-url={first.url},{second.url}")
    with started(first, second, *stack.values()):
        yield SimpleNamespace(first=first, second=second, url=stack["orchestrator"].url)


def ask_many(url, count=ENOUGH, **choices):
    questions = [f"What sells? #{next(_numbers)}" for _ in range(count)]
    with ThreadPoolExecutor(count) as threads:
        return set(threads.map(lambda text: ask(url, text, timeout_s=60, **choices), questions))


def questions_seen(engine):
    return set(httpx.get(f"{engine.url}/calls", verify=False).json())


def wait_until_taken_back(pair):
    def has_new_work():
        before = questions_seen(pair.first)
        assert ask_many(pair.url, 2) == {ANSWERED}
        return questions_seen(pair.first) - before

    wait_until(has_new_work, 60)


def test_all_the_calls_for_a_question_go_to_one_engine(pair):
    assert ask_many(pair.url) == {ANSWERED}
    first, second = questions_seen(pair.first), questions_seen(pair.second)
    assert first
    assert second
    assert first.isdisjoint(second)


def test_a_dead_engine_costs_no_answer_and_is_taken_back(pair):
    with steady_load(pair.url) as load, pair.first.dead():
        assert ask_many(pair.url) == {ANSWERED}
    assert load.codes() == {"answered"}
    wait_until_taken_back(pair)


def test_a_hung_engine_is_passed_over_and_taken_back(pair):
    with pair.first.frozen():
        # Generation alone, since each agent has to wait out the silence for itself.
        assert ask_many(pair.url, grounder="none", selector="vote") == {ANSWERED}
    wait_until_taken_back(pair)
