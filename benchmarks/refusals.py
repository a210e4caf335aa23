"""How many valid reads are turned down on each engine, without `hide` and with it.

The queries are those of tests/sandbox/reads. Any outcome but a result counts against the sandbox.
Plans and the catalogue are read only without `hide`. It starts its own PostgreSQL and MariaDB.

    python -m benchmarks.refusals
"""

import asyncio
import tempfile
from pathlib import Path

from marsql_core.contracts.results import Result
from tests.databases import mariadb, postgres
from tests.sandbox.reads.corpus import DIALECTS, outcomes


def rate(results: list[Result]) -> str:
    refused = sum(not result.ok for result in results)
    return f"{refused:5} of {len(results):3}{refused / len(results):7.1%}"


async def main() -> None:
    with postgres() as postgresql, mariadb() as mysql, tempfile.TemporaryDirectory() as folder:
        servers = {"postgresql": postgresql, "mysql": mysql}
        found = {name: await outcomes(name, servers.get(name, Path(folder))) for name in DIALECTS}
    for name, (_, plain, hiding) in found.items():
        for sql, result in (hiding | {sql: r for sql, r in plain.items() if not r.ok}).items():
            if result.error:
                print(f"{name}: {sql}\n    {result.error.message}")
    print(f"\n{'':12}{'without hide':>19}{'with hide':>19}")
    for label, chosen in {**{name: [name] for name in DIALECTS}, "all": DIALECTS}.items():
        plain = [result for name in chosen for result in found[name].plain.values()]
        hiding = [result for name in chosen for result in found[name].hiding.values()]
        print(f"{label:12}{rate(plain)}{rate(hiding)}")


if __name__ == "__main__":
    asyncio.run(main())
