"""Who may call a service, for what, and how often."""

import math
import re
import time
from collections.abc import Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Protocol, Self, TypeVar

from marsql_core.contracts.errors import Forbidden, RateLimited, Unauthorized
from marsql_core.contracts.users import User
from marsql_core.settings.sections import Action, KeySettings

_OWN_HOST = re.compile(r"(localhost|[0-9.]+|\[[0-9a-f:]+\])(:[0-9]+)?")


class ForUser(Protocol):
    @property
    def database(self) -> str: ...

    @property
    def user(self) -> User | None: ...

    def replace(self, **changes: Any) -> Self: ...


R = TypeVar("R", bound=ForUser)


@dataclass
class Caller:
    id: str | None = None
    key: KeySettings | None = None
    """None for a caller that may do anything."""
    bucket_empty_at: float = 0.0

    @property
    def restricted(self) -> bool:
        return bool(self.key and (self.key.databases is not None or self.key.attributes))

    def sees(self, database: str) -> bool:
        return self.key is None or self.key.databases is None or database in self.key.databases

    def may(self, *actions: Action) -> bool:
        """Any one of them."""
        return self.key is None or not set(actions).isdisjoint(self.key.can)

    def require(self, *actions: Action, database: str | None = None) -> None:
        """Any one of the actions will do. The reply does not tell whether a database exists."""
        if not self.may(*actions):
            raise Forbidden(f"The key {self.id!r} may not {' or '.join(actions)}.")
        if database is not None and not self.sees(database):
            raise Forbidden(f"The key {self.id!r} may not use that database.")

    def acting_for(self, user: User | None) -> User | None:
        """The user that a request names, or else the key itself. A key's attributes always hold."""
        own = self.key.attributes if self.key else {}
        if user is None:
            return User(id="", attributes=own) if own else None
        self.require("act_for")
        for name in own.keys() & user.attributes.keys():
            if str(own[name]) != str(user.attributes[name]):
                raise Forbidden(f"The key {self.id!r} fixes the attribute {name!r}.")
        return user.replace(attributes=user.attributes | own)

    def permitted(self, request: R, *actions: Action) -> R:
        """A request about a database, with the user whose rows it may read."""
        self.require(*actions, database=request.database)
        user = self.acting_for(request.user)
        return request.replace(user=user) if user else request

    def count_request(self) -> None:
        """A leaky bucket that holds a minute's requests, kept as the time when it will be empty."""
        if self.key is None or self.key.rate is None:
            return
        now, interval = time.monotonic(), 60 / self.key.rate
        backlog = max(self.bucket_empty_at - now, 0)
        if (wait := backlog + interval - max(60, interval)) > 1e-6:
            most = f"The key {self.id!r} may make {self.key.rate:g} requests a minute."
            raise RateLimited(most, retry_after=math.ceil(wait))
        self.bucket_empty_at = now + backlog + interval


caller: ContextVar[Caller] = ContextVar("caller")


class Authenticator:
    """With no keys it lets everyone in."""

    def __init__(
        self, keys: Mapping[str, KeySettings], local: bool = False, origins: Collection[str] = ()
    ) -> None:
        """With `local` and no keys, it answers only requests that name this machine.

        `origins` are those of the pages that may call it though it has no keys.
        """
        self._local = local
        self._origins = origins
        self._callers: dict[bytes, Caller] = {}
        self.is_open = True
        self.replace(keys)

    def replace(self, keys: Mapping[str, KeySettings]) -> None:
        """Once it has had keys, the loss of the last one lets no one in, and not everyone."""
        backlogs = {known.id: known.bucket_empty_at for known in self._callers.values()}
        # Looked up by digest, so that the time taken tells nothing about a secret.
        self._callers = {
            sha256(key.secret.get_secret_value().encode()).digest(): Caller(
                name, key, backlogs.get(name, 0.0)
            )
            for name, key in keys.items()
        }
        self.keys = keys
        self.is_open &= not keys

    def identify(self, authorization: str) -> Caller | None:
        if self.is_open:
            return Caller()
        scheme, _, secret = authorization.partition(" ")
        digest = sha256(secret.strip().encode("latin-1")).digest()
        return self._callers.get(digest) if scheme.lower() == "bearer" else None

    def admit(self, headers: Mapping[str, str]) -> Caller:
        if self.is_open:
            self._refuse_other_pages(headers)
        known = self.identify(headers.get("Authorization", ""))
        if known is None:
            raise Unauthorized("Send a valid key as `Authorization: Bearer KEY` (MARSQL_API_KEY).")
        caller.set(known)  # first, so that the log names a key that is over its rate
        known.count_request()
        return known

    def _refuse_other_pages(self, headers: Mapping[str, str]) -> None:
        """With no key to lack, any page in the user's browser could otherwise call us."""
        host, origin = headers.get("Host", "").lower(), headers.get("Origin")
        foreign = origin is not None and origin.lower().partition("://")[2] != host
        foreign |= headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if foreign and origin not in self._origins:
            raise Forbidden("A server with no key takes no calls from a page of another origin.")
        # A page can point its own name at 127.0.0.1, and is then of the same origin.
        if self._local and not _OWN_HOST.fullmatch(host):
            raise Forbidden(
                "A server with no key answers only as localhost or by its address. "
                "Set MARSQL_API_KEY, or allow_keyless."
            )


OPEN = Authenticator({})
