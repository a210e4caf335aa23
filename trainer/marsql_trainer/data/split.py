"""Holding databases out, since a model that has seen a schema is flattered by its questions."""

from collections.abc import Iterable
from hashlib import blake2b


def held_out(databases: Iterable[str], share: float, seed: int) -> set[str]:
    """That share of them, rounded down, whatever their order."""
    shuffled = sorted(set(databases), key=lambda name: blake2b(f"{seed} {name}".encode()).digest())
    return set(shuffled[: int(len(shuffled) * share)])
