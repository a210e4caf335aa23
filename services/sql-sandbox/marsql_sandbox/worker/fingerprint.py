"""A short text that stands for a set of rows."""

import marshal
from collections.abc import Iterable
from hashlib import blake2b

from marsql_sandbox.worker.wire import Row

DIGEST_BYTES = 16
BYTES_PER_DISTINCT_ROW = 128
"""A digest as an int, with its share of a set that is growing."""

# Later versions record which objects are shared, so equal rows could differ.
_MARSHAL_VERSION = 2


def fingerprint(rows: Iterable[Row], most_distinct: int) -> tuple[int, str | None]:
    """Count the rows, and fingerprint them unless too many are distinct.

    Fingerprints are equal when `set(rows)` are, in any process.
    """
    remaining = iter(rows)
    digests: set[int] = set()
    count = 0
    for count, row in enumerate(remaining, 1):
        digests.add(_digest(row))
        if len(digests) > most_distinct:
            digests.clear()
            return count + sum(1 for _ in remaining), None
    # A sum does not depend on order, and needs no sorted copy.
    return count, f"{sum(digests) % 256**DIGEST_BYTES:0{2 * DIGEST_BYTES}x}"


def _digest(row: Row) -> int:
    if float in map(type, row):
        row = tuple(int(v) if type(v) is float and v.is_integer() else v for v in row)
    encoded = marshal.dumps(row, _MARSHAL_VERSION)
    return int.from_bytes(blake2b(encoded, digest_size=DIGEST_BYTES).digest())
