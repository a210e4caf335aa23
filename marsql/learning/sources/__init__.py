"""Reading what `--from` names."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from marsql.learning.findings import Findings
from marsql.learning.reader import Reader
from marsql.learning.sources.dbt import MANIFEST, read_manifest
from marsql.learning.sources.queries import SavedQuery, read_log, read_sql_file
from marsql_core.contracts.errors import InputError
from marsql_core.settings.sections import Limits

_LOGS = (".csv", ".tsv", ".json", ".jsonl")


def files_in(paths: Iterable[Path], limits: Limits, findings: Findings) -> list[Path]:
    files = list(dict.fromkeys(file for path in paths for file in _files(path, findings)))
    for file in files:
        limits.enforce("learn_file_bytes", file.stat().st_size, f"The size in bytes of {file}")
    return files


def _files(path: Path, findings: Findings) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif not path.is_dir():
        raise InputError(f"--from {path}: there is no such file or folder.")
    elif (path / "dbt_project.yml").is_file():
        if not (manifest := path / "target" / MANIFEST).is_file():
            raise InputError(
                f"{manifest} is missing. Run `dbt parse`, or give the manifest's path."
            )
        yield manifest
    elif (path / MANIFEST).is_file():
        yield path / MANIFEST
    else:
        for entry in sorted(path.glob("[!.]*")):
            if entry.is_dir() and not entry.is_symlink():
                yield from _files(entry, findings)
            elif entry.is_file() and entry.suffix.lower() in (".sql", *_LOGS):
                yield entry
            else:
                findings.skipped["it is no .sql file, query log or dbt project"].append(str(entry))


async def read_sources(
    files: Iterable[Path], named: set[Path], reader: Reader, findings: Findings
) -> list[SavedQuery]:
    """A file that cannot be read is an error if it was `named`, and skipped if it was found."""
    queries: dict[str, SavedQuery] = {}
    for file in files:
        try:
            if file.name.lower().endswith(MANIFEST):
                await read_manifest(file, reader, findings)
                continue
            read = read_sql_file if file.suffix.lower() == ".sql" else read_log
            found = list(_within_limit(read(file), file, reader.limits))
        except InputError as error:
            if file in named or file.name == MANIFEST or type(error) is not InputError:
                raise
            findings.skipped["it cannot be read"].append(str(error))
            continue
        for query in found:
            queries[query.sql] = query.plus(queries[query.sql]) if query.sql in queries else query
    return list(queries.values())


def _within_limit(
    queries: Iterable[SavedQuery], file: Path, limits: Limits
) -> Iterator[SavedQuery]:
    for count, query in enumerate(queries, 1):
        limits.enforce("learn_queries", count, f"The number of queries read from {file}")
        yield query
