"""Writing records in the formats that other projects' scripts read."""

from collections.abc import Sequence
from typing import Literal

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats import mars, official
from marsql_evaluation.records import Record

Form = Literal["bird", "spider", "mars"]


def export(records: Sequence[Record], form: Form, oracle_schema: bool = False) -> bytes:
    if form == "mars":
        return _parquet(records, oracle_schema)
    # The official scorers pair answers with questions by place alone.
    for place, record in enumerate(records):
        if record.index != place:
            raise InputError(
                f"There is no record for question {place + 1}, so every later answer would be "
                "scored against the wrong question. Export a run that leaves none out."
            )
    return official.write_bird(records) if form == "bird" else official.write_spider(records)


def _parquet(records: Sequence[Record], oracle_schema: bool) -> bytes:
    import pyarrow as pa  # slow to import, and the other forms do without it
    import pyarrow.parquet as pq

    file = pa.BufferOutputStream()
    rows = [mars.candidate_row(record) for record in records]
    metadata = {} if oracle_schema else {mars.GROUNDED: b"true"}
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), file)
    return bytes(file.getvalue())
