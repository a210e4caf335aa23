"""Which slot of the cache holds which token: a tree of every prefix in use or recently used."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Node:
    """A token, after the tokens of its ancestors."""

    token: int
    slot: int
    parent: "Node | None" = field(repr=False)
    children: dict[int, "Node"] = field(default_factory=dict, repr=False)
    users: int = 0
    filled: bool = False
    """The model has filled the slot, or does so in the step that is being planned."""


class PrefixTree:
    """A call holds a path from the root. Nodes that no call holds stay until room is needed."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._root = Node(token=-1, slot=-1, parent=None)
        self._unused_slots = list(reversed(range(capacity)))
        # Least recently used first. Paths are released from the leaf up, so the first is a leaf.
        self._idle: OrderedDict[Node, None] = OrderedDict()

    @property
    def room(self) -> int:
        return len(self._unused_slots) + len(self._idle)

    def cost(self, tokens: Sequence[int]) -> int:
        """The room that holding these tokens would take: all that no other call holds."""
        node = self._root
        for held, token in enumerate(tokens):
            child = node.children.get(token)
            if child is None or not child.users:
                return len(tokens) - held
            node = child
        return 0

    def extend(self, path: list[Node], tokens: Sequence[int]) -> None:
        """Hold more tokens at the end of a path. There must be room."""
        for token in tokens:
            parent = path[-1] if path else self._root
            node = parent.children.get(token)
            if node is None:
                node = parent.children[token] = Node(token, self._take_slot(), parent)
            self._idle.pop(node, None)
            node.users += 1
            path.append(node)

    def release(self, path: list[Node]) -> None:
        while path:
            node = path.pop()
            node.users -= 1
            if node.users:
                continue
            if node.filled:
                self._idle[node] = None
            else:
                self._remove(node)

    def _take_slot(self) -> int:
        if not self._unused_slots:
            self._remove(self._idle.popitem(last=False)[0])
        return self._unused_slots.pop()

    def _remove(self, leaf: Node) -> None:
        assert leaf.parent is not None
        del leaf.parent.children[leaf.token]
        self._unused_slots.append(leaf.slot)
