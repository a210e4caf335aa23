"""How many declared foreign keys `marsql learn` finds again once they are removed.

    python -m benchmarks.learned_joins DB_DIR [--renamed] [--log QUESTIONS] [--only QUESTIONS]

`--renamed` also calls every key column c1, c2 and so on. `--log` gives `learn` a file's gold
queries, without their questions. A join is a pair of columns, in either direction. The peer joins
each column to the one primary key that has its name, or else is `id` in the table that it names.
"""

import argparse
import asyncio
import json
import sqlite3
import tempfile
from collections import Counter
from contextlib import aclosing, closing, nullcontext
from itertools import combinations
from pathlib import Path

from sqlglot import exp

from marsql.learning.findings import Findings
from marsql.learning.journal import open_steps
from marsql.learning.learner import Learner
from marsql.learning.reader import Reader
from marsql.learning.sources.queries import SavedQuery
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_core.sql.tree import Names, parse, write
from marsql_sandbox.sandbox import LocalSandbox


def declared_joins(schema):
    return {
        frozenset([(table.name, ours), (key.table, theirs)])
        for table in schema.tables
        for key in table.foreign_keys
        for ours, theirs in zip(key.columns, key.references, strict=True)
    }


def implied(declared):
    """With the joins of any two columns that a chain of declared keys makes equal."""
    groups = []
    for join in declared:
        touching = [group for group in groups if group & join]
        groups = [group for group in groups if not group & join] + [join.union(*touching)]
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def strip(source, target, schema, names):
    """A copy with its rows and primary keys, its columns under `names`, and no foreign keys."""
    with closing(sqlite3.connect(target)) as database:
        database.execute("ATTACH ? AS old", [f"{source}"])
        for table in schema.tables:
            new = {c.name: f'"{names.get((table.name, c.name), c.name)}"' for c in table.columns}
            parts = [f"{new[column.name]} {column.type}" for column in table.columns]
            if table.primary_key:
                parts.append(f"PRIMARY KEY ({', '.join(map(new.get, table.primary_key))})")
            database.execute(f'CREATE TABLE main."{table.name}" ({", ".join(parts)})')
            database.execute(f'INSERT INTO main."{table.name}" SELECT * FROM old."{table.name}"')
        database.commit()


def renamed(sql, schema, names):
    if (tree := parse(sql, "sqlite")) is None:
        return sql
    for each in list(Names(schema.column_names()).references(tree)):
        place = each.origins and (each.origins[0].table, each.origins[0].column)
        if place and place in names and isinstance(each.node, exp.Column):
            each.node.set("this", exp.to_identifier(names[place]))
    return write(tree, "sqlite")


def by_name(schema):
    keys = [(t.name, t.primary_key[0]) for t in schema.tables if len(t.primary_key) == 1]
    for table in schema.tables:
        for column in table.columns:
            name = column.name.lower()
            fitting = [
                (other, key)
                for other, key in keys
                if other != table.name
                and name
                == (f"{other.removesuffix('s')}_id" if key.lower() == "id" else key).lower()
            ]
            if len(fitting) == 1:
                yield frozenset([(table.name, column.name), *fitting])


async def measure(path, folder, rename, log):
    """For each method: the joins declared, written, and both."""
    copy = folder / path.name
    databases = {"old": DatabaseSettings(url=str(path)), "new": DatabaseSettings(url=str(copy))}
    async with aclosing(LocalSandbox(databases, Limits())) as sandbox:
        schema = await sandbox.schema("old")
        declared = declared_joins(schema)
        keys = {place for join in declared for place in join}
        keys |= {(table.name, name) for table in schema.tables for name in table.primary_key}
        names = {place: f"c{n}" for n, place in enumerate(sorted(keys), 1)} if rename else {}
        strip(path, copy, schema, names)
        reader = Reader(sandbox, await sandbox.schema("new"), Limits(), shows_values=True)
        with open_steps(folder, "") as journal:
            learner = Learner(reader, journal, lambda *_: nullcontext(id), Findings())
            await learner.profile()
            await learner.study([SavedQuery(renamed(sql, schema, names), "log") for sql in log])
    declared = {frozenset((t, names.get((t, c), c)) for t, c in join) for join in declared}
    learned = declared_joins(learner.joined)
    return declared, {"marsql learn": learned, "equal names": set(by_name(reader.schema))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("databases", type=Path)
    parser.add_argument("--renamed", action="store_true")
    parser.add_argument("--log", type=Path)
    parser.add_argument("--only", type=Path, help="the databases that these questions are about")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    log = json.loads(options.log.read_text()) if options.log else []
    only = options.only and {row["db_id"] for row in json.loads(options.only.read_text())}
    paths = [p for p in sorted(options.databases.glob("*/*.sqlite")) if not only or p.stem in only]
    counts, total = {}, 0
    for path in paths:
        queries = [row.get("SQL") or row["query"] for row in log if row["db_id"] == path.stem]
        with tempfile.TemporaryDirectory() as folder:
            declared, found = asyncio.run(measure(path, Path(folder), options.renamed, queries))
        total += len(declared)
        for method, joins in found.items():
            right, follow = len(joins & declared), len(joins & implied(declared))
            counts.setdefault(method, Counter()).update(all=len(joins), right=right, follow=follow)
        for join in declared ^ found["marsql learn"] if options.misses else ():
            sides = " = ".join(sorted(map(".".join, join)))
            print("missed" if join in declared else "not declared", path.stem, sides)
    print(f"{len(paths)} databases declare {total} joins")
    for method, count in counts.items():
        print(
            f"{method}: recovers {count['right']} ({count['right'] / total:.1%}); of the "
            f"{count['all']} written, {count['right'] / max(count['all'], 1):.1%} are declared, "
            f"and {count['follow'] / max(count['all'], 1):.1%} declared or implied"
        )


if __name__ == "__main__":
    main()
