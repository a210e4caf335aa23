"""A JSON column's text as values that a reply can carry, and the keys that its documents have."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

DEEPEST = 32
LONGEST_SAMPLED = 4096
"""In characters. A longer document is not read for its keys."""
MOST_KEYS = 24
_NAME = re.compile(r"(?!.*\d{3})[^\W\d][\w-]{0,39}")


def parse_json(text: str) -> object:
    """A document stays text if it is too deep to serialise again, or is not Unicode."""
    try:
        document = json.loads(text)
        if "\\u" in text:
            json.dumps(document, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return text
    return document if _shallow(document, DEEPEST) else text


def _shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_shallow(item, levels - 1) for item in items)


def json_keys(values: Iterable[object]) -> list[str]:
    """The commonest, two levels deep. A key that is data, such as an id or an address, is none."""
    documents = (parse_json(v) if isinstance(v, str) and v[:1] == "{" else v for v in values)
    seen = Counter(path for document in documents for path in _paths(document, levels=2))
    return [path for path, _ in seen.most_common()[:MOST_KEYS]]


def _paths(document: object, levels: int) -> Iterator[str]:
    for key, value in document.items() if levels and isinstance(document, dict) else ():
        if isinstance(key, str) and _NAME.fullmatch(key):
            yield from [f"{key}.{inner}" for inner in _paths(value, levels - 1)] or [key]
