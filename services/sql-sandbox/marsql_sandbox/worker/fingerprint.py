"""A short text that stands for a set of rows."""

import marshal
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from hashlib import blake2b
from typing import NamedTuple

from marsql_sandbox.worker.temporal import MICROSECOND
from marsql_sandbox.worker.wire import Row

DIGEST_BYTES = 16
BYTES_PER_DISTINCT_ROW = 128
"""A digest as an int, with its share of a set that is growing."""

# Later versions record which objects are shared, so equal rows could differ.
_MARSHAL_VERSION = 2
_MASK, _ODD_FACTOR = 256**DIGEST_BYTES - 1, 1_000_003
_EMPTY_HASH = blake2b(digest_size=DIGEST_BYTES)
_CANONICAL_TYPES = frozenset({int, str, bytes, type(None)})


class Fingerprints(NamedTuple):
    """Named as the fields of a Result."""

    total_rows: int
    fingerprint: str | None = None
    multiset_fingerprint: str | None = None
    ordered_fingerprint: str | None = None


def fingerprint(rows: Iterable[Row], most_distinct: int) -> Fingerprints:
    """Count the rows, and fingerprint them unless too many are distinct.

    Fingerprints are equal when `set(rows)` are, in any process. NaN counts as equal to itself,
    or a result that holds one would not agree with its own repetition.
    """
    remaining = iter(rows)
    digests: set[int] = set()
    count = multiset = ordered = 0
    for count, row in enumerate(remaining, 1):
        digests.add(digest := _digest(row))
        multiset += digest
        ordered = (ordered * _ODD_FACTOR + digest) & _MASK
        if len(digests) > most_distinct:
            digests.clear()
            return Fingerprints(count + sum(1 for _ in remaining))
    # A sum does not depend on order, and needs no sorted copy.
    return Fingerprints(count, *map(_as_hex, (sum(digests), multiset, ordered)))


def _as_hex(total: int) -> str:
    return f"{total & _MASK:0{2 * DIGEST_BYTES}x}"


def _digest(row: Row) -> int:
    # This loop is much of a long result's time. A float with a fraction is canonical as it is.
    for value in row:
        if type(value) not in _CANONICAL_TYPES and not (type(value) is float and value % 1 > 0):
            row = tuple(map(_canonical, row))
            break
    hashed = _EMPTY_HASH.copy()  # twice as quick as a new one
    hashed.update(marshal.dumps(row, _MARSHAL_VERSION))
    return int.from_bytes(hashed.digest())


def _canonical(value: object) -> object:
    """One form, which `marshal` can write, for all the values that equal this one."""
    if type(value) in _CANONICAL_TYPES:
        return value
    match value:
        case float() if value.is_integer():
            return int(value)
        case float():
            return value if value == value else ("nan",)
        case bool():
            return int(value)
        case Decimal() if not value.is_finite() or float(value) == value:
            return _canonical(float(value))
        case Decimal():
            numerator, denominator = value.as_integer_ratio()
            return numerator if denominator == 1 else ("ratio", numerator, denominator)
        case datetime():
            return "timestamp", *_instant(value)
        case date():
            return "date", value.toordinal()
        case time():
            return "time", *_instant(datetime.combine(date.min, value))
        case timedelta():
            return "interval", value // MICROSECOND
        case list() | tuple():
            return list(map(_canonical, value))
        case dict():
            return "object", sorted(map(_digest, value.items()))
    return str(value)


def _instant(moment: datetime) -> tuple[bool, int]:
    origin = datetime.min.replace(tzinfo=UTC if moment.tzinfo else None)
    return moment.tzinfo is None, (moment - origin) // MICROSECOND
