"""A JSON column's text as values that a reply can carry."""

import json

DEEPEST = 32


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
