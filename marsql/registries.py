"""The five lists that a plug-in can add to."""

from typing import Any

from marsql_core.engines.kinds import ENGINES
from marsql_core.methods.recipe import RECIPES
from marsql_core.registry import Registry
from marsql_core.selection.selectors import SELECTORS
from marsql_sandbox.sources import DATABASES
from marsql_trainer.rewards import REWARDS

REGISTRIES: list[Registry[Any]] = [RECIPES, SELECTORS, ENGINES, DATABASES, REWARDS]
