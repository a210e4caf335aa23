"""Finding a value among a million distinct ones: the index, beside scans of the column.

The values are made up from a seed: people, firms, addresses and titles, whose words are as unevenly
common as real ones. A lookup is a whole question through `LocalSandbox.find_values`. The scans are
told the column and the very words to look for.

    python -m benchmarks.value_index [--values N]
"""

import argparse
import asyncio
import difflib
import random
import sqlite3
import statistics
import tempfile
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import aclosing, closing
from itertools import accumulate, chain, islice, repeat
from pathlib import Path

from marsql_core.contracts.values import ValueSearch
from marsql_core.settings.sections import MIB, DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox

LOOKUPS = 200
LIKE_SCANS = 10
DIFFLIB_SCANS = 1
TOP = 5

ONSETS = "b br c ch d f g gr h j k l m n p r s sh st t tr v w z".split()  # noqa: SIM905
VOWELS = [*"aeiou" * 8, "ai", "ea", "ie", "ou", "é", "ö", "á"]
CODAS = ["", "", "", "", "n", "r", "l", "s", "m", "ck", "nd", "tt"]
TRADES = ["Logistics", "Holdings", "Foods", "Systems", "Energy", "Partners", "Textiles"]
WAYS = ["Street", "Avenue", "Road", "Lane", "Square"]
QUESTIONS = [
    "How many orders were placed by {} during the last three years?",
    "What is the average yearly revenue of {}, and which region has the highest share of it?",
    "List the invoices for {} that remain unpaid, sorted by their due date.",
]

Case = tuple[str, str]
"""What is typed, and the value that it means."""


def vocabulary(rng: random.Random, size: int) -> Callable[[], str]:
    """Draws words by a Zipf-Mandelbrot law."""
    known: dict[str, None] = {}
    while len(known) < size:
        syllables = (rng.choice(ONSETS) + rng.choice(VOWELS) for _ in range(rng.choice((2, 2, 3))))
        known[("".join(syllables) + rng.choice(CODAS)).title()] = None
    words, weights = list(known), list(accumulate(1 / (rank + 50) for rank in range(size)))
    batches = (rng.choices(words, cum_weights=weights, k=10_000) for _ in repeat(None))
    return chain.from_iterable(batches).__next__


def make_values(rng: random.Random, count: int) -> list[str]:
    given, family = vocabulary(rng, max(100, count // 200)), vocabulary(rng, max(500, count // 3))
    forms = [
        lambda: f"{given()} {family()}",
        lambda: f"{given()} {family()}",
        lambda: f"{given()} {given()} {family()}",
        lambda: f"{family()} {rng.choice(TRADES)} Ltd.",
        lambda: f"{rng.randint(1, 999)} {family()} {rng.choice(WAYS)}",
        lambda: f"The {family()} of {family()}",
    ]
    values: dict[str, None] = {}
    while len(values) < count:
        values[rng.choice(forms)()] = None
    return list(values)


def unaccented(value: str) -> str:
    return unicodedata.normalize("NFKD", value).encode("ascii", "ignore").decode()


def mistyped(rng: random.Random, value: str) -> str:
    """One letter of the longest word is dropped, added, changed or swapped with the next."""
    word = max(value.split(), key=len)
    at, letter = rng.randrange(1, len(word) - 1), rng.choice("abcdefghijklmnopqrstuvwxyz")
    head, tail = word[:at], word[at:]
    tails = [tail[1:], letter + tail, letter + tail[1:], tail[1] + tail[0] + tail[2:]]
    return value.replace(word, head + rng.choice([each for each in tails if each != tail]))


def make_cases(rng: random.Random, values: list[str]) -> dict[str, list[Case]]:
    counts = Counter(word for value in values for word in value.split())

    def rarest(value: str) -> str:
        return min(value.split(), key=counts.__getitem__)

    def some(fit: Callable[[str], bool] = bool) -> list[str]:
        return list(islice(filter(fit, rng.sample(values, min(len(values), 20_000))), LOOKUPS))

    return {
        "exact": [(value, value) for value in some()],
        "case, accents": [(unaccented(v).lower(), v) for v in some(lambda v: not v.isascii())],
        "typo": [(mistyped(rng, value), value) for value in some()],
        # A word that more values have does not say which of them is meant.
        "part": [(rarest(v), v) for v in some(lambda v: counts[rarest(v)] <= TOP)],
    }


def report(name: str, kind: str, trials: list[tuple[float, bool]]) -> None:
    ms = sorted(1000 * seconds for seconds, _ in trials)
    hits = f"{sum(hit for _, hit in trials)}/{len(trials)}"
    times = (statistics.median(ms), ms[len(ms) * 95 // 100], ms[-1])
    print(f"{name:10}{kind:15}{hits:>9}" + "".join(f"{each:10,.1f}" for each in times))


def scanned(scan: Callable[[str], list[str]], cases: list[Case]) -> Iterator[tuple[float, bool]]:
    for typed, value in cases:
        started = time.perf_counter()
        found = scan(typed)
        yield time.perf_counter() - started, value in found


async def measure_index(path: Path, home: Path, cases: dict[str, list[Case]], count: int) -> None:
    limits = Limits(index_values=2 * count, index_column_values=count)
    databases = {"db": DatabaseSettings(url=str(path))}
    async with aclosing(LocalSandbox(databases, limits, home)) as sandbox:
        started = time.perf_counter()
        while (await sandbox.find_values(ValueSearch(database="db", text=""))).building:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        size = sum(file.stat().st_size for file in (home / "values").iterdir())
        print(f"built in {time.perf_counter() - started:.1f} s; {size / MIB:.0f} MiB on disk")
        print(f"{'':25}{f'in top {TOP}':>9}{'median ms':>10}{'95%':>10}{'most':>10}")
        for kind, each in cases.items():
            trials = []
            for number, (typed, value) in enumerate(each):
                question = QUESTIONS[number % len(QUESTIONS)].format(typed)
                started = time.perf_counter()
                found = await sandbox.find_values(
                    ValueSearch(database="db", text=question, most=TOP)
                )
                hit = any(stored.value == value for stored in found.values)
                trials.append((time.perf_counter() - started, hit))
            report("index", kind, trials)


def main(count: int) -> None:
    rng = random.Random(0)
    values = make_values(rng, count)
    cases = make_cases(rng, values)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "parties.sqlite")
        with closing(sqlite3.connect(path)) as db:
            with db:
                db.execute("CREATE TABLE parties (name TEXT)")
                db.executemany("INSERT INTO parties VALUES (?)", zip(values))
            print(
                f"{count:,} distinct values; the database has {path.stat().st_size / MIB:.0f} MiB"
            )
            asyncio.run(measure_index(path, Path(scratch), cases, count))

            def like(typed: str) -> list[str]:
                sql = (
                    f"SELECT name FROM parties WHERE name LIKE ? ORDER BY length(name) LIMIT {TOP}"
                )
                return [name for (name,) in db.execute(sql, [f"%{typed}%"])]

            for kind, each in cases.items():
                report("LIKE", kind, list(scanned(like, each[:LIKE_SCANS])))

    def closest(typed: str) -> list[str]:
        return difflib.get_close_matches(typed, values, TOP, cutoff=0.8)

    report("difflib", "typo", list(scanned(closest, cases["typo"][:DIFFLIB_SCANS])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--values", type=int, default=1_000_000)
    main(parser.parse_args().values)
