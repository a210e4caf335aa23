"""How one question is to be answered."""

from marsql_core.contracts.answers import GrounderName
from marsql_core.contracts.data import Data, Request


class Method(Request):
    """The choices that decide which jobs are done. None leaves one to the server."""

    recipe: str | None = None
    grounder: GrounderName | None = None
    selector: str | None = None


class Choices(Data):
    """`[pipeline]`, with every default filled in."""

    recipe: str
    trajectories: int
    max_turns: int
    grounder: GrounderName
    selector: str
    early_stop: bool
    min_confidence: float
    seed: int | None
    state_date: bool
    """The date was asked for. Left unsaid, it depends on the model and the question."""
    # A run file records these only where they are off, so that one begun without them resumes.
    repair: bool = True
    hints: bool = True
    critic: bool = True
    fixer: bool = True
