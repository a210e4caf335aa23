"""Recipes, selectors, engines, databases and rewards, by name.

Each is an entry point in the group `marsql.KIND`. Ours are listed in `pyproject.toml`, just as a
plug-in's are. None is imported before it is asked for, so a broken one harms only its own users.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Generic, Literal, TypeVar

from marsql_core.contracts.errors import BrokenPlugin, InputError

T = TypeVar("T")
Kind = Literal["recipes", "selectors", "engines", "databases", "rewards"]


@cache
def installed() -> EntryPoints:
    return entry_points().select()


def names(kind: Kind) -> list[str]:
    return sorted(installed().select(group=f"marsql.{kind}").names)


def require(kind: Kind, name: str) -> None:
    if name not in (known := names(kind)):
        raise InputError(f"There is no {kind[:-1]} {name!r}. The {kind} are {', '.join(known)}.")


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
        require(self.kind, name)
        claims = self._claims(name)
        ours = [point for point in claims if _distribution(point) == "marsql"]
        if claims[1:] and not ours:
            raise self._clash(name)
        return (ours or claims)[0]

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

    def _claims(self, name: str) -> list[EntryPoint]:
        return list(installed().select(group=f"marsql.{self.kind}", name=name))

    def _clash(self, name: str) -> BrokenPlugin:
        rivals = " and ".join(sorted(map(_distribution, self._claims(name))))
        return BrokenPlugin(f"{rivals} both have a {self.kind[:-1]} {name!r}. Rename a plug-in's.")

    def _load(self, point: EntryPoint) -> T:
        which = f"The {self.kind[:-1]} {point.name!r} of {_distribution(point)} ({point.value})"
        try:
            loaded: T = point.load()
        except (Exception, SystemExit) as error:
            raise BrokenPlugin(f"{which} cannot be loaded: {error!r}") from error
        if not isinstance(loaded, self.expected):
            raise BrokenPlugin(f"{which} must be a marsql.plugins.{self.expected.__name__}.")
        return loaded


def _distribution(point: EntryPoint) -> str:
    return point.dist.name if point.dist else "an unknown distribution"
