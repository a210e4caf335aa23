"""What the warnings of MySQL and MariaDB mean. The server goes on where others would fail."""

from pymysql.constants import ER

from marsql_sandbox.worker.server import OTHER_WARNING
from marsql_sandbox.worker.wire import Caveat, QueryFailure, Row

_CUT = Caveat("value_cut", "The database cut a long value short.")
_UNCONVERTED = Caveat(
    "bad_conversion", "The database could not convert a value, and used a part of it, 0 or NULL."
)
_INCOMPLETE = Caveat("incomplete_result", "The database stopped early, so rows may be missing.")

_INVALID_STRING = (1300, 1977, 3854)
_MARIADB_BAD_VALUE = (1916, 1917, 1918)
_MARIADB_STOPPED = 1931
_MARIADB_SORT_KEY_CUT = 4202
_MEANINGS = {
    ER.CUT_VALUE_GROUP_CONCAT: _CUT,
    _MARIADB_SORT_KEY_CUT: _CUT,
    _MARIADB_STOPPED: _INCOMPLETE,
    **dict.fromkeys(
        (
            ER.WARN_DATA_OUT_OF_RANGE,
            ER.WARN_DATA_TRUNCATED,
            ER.TRUNCATED_WRONG_VALUE,
            ER.TRUNCATED_WRONG_VALUE_FOR_FIELD,
            ER.WRONG_VALUE_FOR_TYPE,
            ER.DATETIME_FUNCTION_OVERFLOW,
            *_INVALID_STRING,
            *_MARIADB_BAD_VALUE,
        ),
        _UNCONVERTED,
    ),
}
# These are about how the query is written or planned, and not about its result.
_DEPRECATIONS = {1287, 1681, 3005, 3719, 3720, 3778, 3962}
_OF_THE_OPTIMISER = {ER.PARSE_ERROR, 1739, 3126, 3128, 3170}


def caveats(warnings: list[Row]) -> list[Caveat]:
    """One of each kind, from the rows of SHOW WARNINGS."""
    found: dict[str, Caveat] = {}
    for _, number, message in warnings:
        code, said = int(number), message.decode(errors="replace")
        if code == ER.WARN_ALLOWED_PACKET_OVERFLOWED:
            raise QueryFailure("too_large", "value_too_large", said)
        if code not in _DEPRECATIONS and code not in _OF_THE_OPTIMISER:
            meaning = _MEANINGS.get(code, OTHER_WARNING)
            found.setdefault(meaning.code, meaning._replace(said=said))
    # A server with `max_error_count = 0` counts its warnings and lists none.
    return list(found.values()) if warnings else [OTHER_WARNING]
