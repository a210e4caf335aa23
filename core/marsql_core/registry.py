"""Recipes, selectors, engines, databases and rewards, by name.

Each is an entry point in the group `marsql.KIND`. Ours are listed in `pyproject.toml`, just as a
plug-in's are. None is imported before it is asked for, so a broken one harms only its own users.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Generic, Literal, TypeVar

from marsql_core.contracts.errors import BrokenPlugin, InputError, MarsqlError

T = TypeVar("T")
Kind = Literal["recipes", "selectors", "engines", "databases", "rewards"]

log = logging.getLogger(__name__)


installed = cache(entry_points)


def names(kind: Kind) -> list[str]:
    return sorted(installed().select(group=f"marsql.{kind}").names)


@dataclass(frozen=True)
class Registry(Generic[T]):
    kind: Kind
    expected: type
    """What an entry point of this kind must be an instance of."""
    _loaded: dict[str, T] = field(default_factory=dict)

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            self._loaded[name] = self._load(self.entry_point(name))
        return self._loaded[name]

    def entry_point(self, name: str) -> EntryPoint:
        """A plug-in cannot take one of our names, and two plug-ins cannot share one."""
        if not (claims := self._claims(name)):
            known = ", ".join(names(self.kind))
            raise InputError(f"There is no {self.kind[:-1]} {name!r}. The {self.kind} are {known}.")
        ours = [point for point in claims if _distribution(point) == "marsql"]
        if claims[1:] and not ours:
            raise self._clash(name)
        return (ours or claims)[0]

    def is_ours(self, name: str) -> bool:
        return "marsql" in map(_distribution, self._claims(name))

    def working(self) -> dict[str, T]:
        found = {}
        for name in names(self.kind):
            with suppress(BrokenPlugin):
                found[name] = self[name]
        return found

    def problems(self) -> Iterator[BrokenPlugin]:
        for name in names(self.kind):
            try:
                self[name]
            except BrokenPlugin as error:
                yield error
            else:
                yield from [self._clash(name)] if self._claims(name)[1:] else []

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Around a call into a plug-in, so that a bug in it is reported under its name."""
        try:
            yield
        except MarsqlError:
            raise
        except Exception as error:
            if self.is_ours(name):
                raise
            point = self.entry_point(name)
            log.error("A plug-in failed", exc_info=error)
            raise BrokenPlugin(f"{self._describe(point)} failed: {error!r}") from error

    def _describe(self, point: EntryPoint) -> str:
        return f"The {self.kind[:-1]} {point.name!r} of {_distribution(point)} ({point.value})"

    def _claims(self, name: str) -> list[EntryPoint]:
        return list(installed().select(group=f"marsql.{self.kind}", name=name))

    def _clash(self, name: str) -> BrokenPlugin:
        rivals = " and ".join(sorted(map(_distribution, self._claims(name))))
        return BrokenPlugin(f"{rivals} both have a {self.kind[:-1]} {name!r}. Rename a plug-in's.")

    def _load(self, point: EntryPoint) -> T:
        which = self._describe(point)
        try:
            loaded: T = point.load()
        except (Exception, SystemExit) as error:
            raise BrokenPlugin(f"{which} cannot be loaded: {error!r}") from error
        if not isinstance(loaded, self.expected):
            found, wanted = type(loaded).__name__, self.expected.__name__
            raise BrokenPlugin(f"{which} is of type {found}, and must be a {wanted}.")
        return loaded


def _distribution(point: EntryPoint) -> str:
    return _name(point.dist) if point.dist else "an unknown distribution"


@cache
def _name(distribution: Distribution) -> str:
    """Each reading parses its whole description."""
    return distribution.name
