"""Who is asking, as far as row rules and history need to know."""

import json
import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from marsql_core.contracts.data import Request

Scalar = StrictBool | StrictInt | StrictFloat | StrictStr
Attribute = Scalar | list[Scalar] | None
USER_ID = r"^[^\x00]{0,256}$"
ATTRIBUTE_NAME = "[A-Za-z_][A-Za-z0-9_]{0,62}"


def _checked(attributes: dict[str, Any]) -> dict[str, Any]:
    """Names are kept in lower case, which is all that a `MARSQL_*` variable can spell."""
    for name, value in attributes.items():
        if not re.fullmatch(ATTRIBUTE_NAME, name):
            raise ValueError("an attribute's name is up to 63 letters, digits and underscores")
        if any("\0" in str(each) for each in (value if isinstance(value, list) else [value])):
            raise ValueError(f"the attribute {name!r} holds a NUL character")
    if len(lowered := {name.lower(): v for name, v in attributes.items()}) < len(attributes):
        raise ValueError("two attributes' names differ only in letter case")
    return lowered


Attributes = Annotated[dict[str, Attribute], AfterValidator(_checked)]


class User(Request):
    """The person for whom a key that may `act_for` is calling."""

    id: str = Field(pattern=USER_ID)
    """History and conversations belong to it. Empty stands for the key itself."""
    attributes: Attributes = {}
    """The values of the `:names` in row rules."""

    def __hash__(self) -> int:
        return hash((self.id, *sorted(self.attributes)))

    def tenant(self, names: Collection[str] = ()) -> str:
        """Equal for users who see the same rows; empty for one who has none of the attributes.

        `names` are those that a database's rules use. With none, any attribute may matter to the
        server's own row security. The store holds this text, so a change needs a migration.
        """
        own = {
            name: sorted(map(str, value)) if isinstance(value, list) else str(value)
            for name, value in self.attributes.items()
            if value is not None and (name in names or not names)
        }
        return json.dumps(own, sort_keys=True, ensure_ascii=False) if own else ""
