"""ORPO's pairs: a reply to prefer, and a wrong one that the model itself gave."""

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Data
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Engine
from marsql_trainer.teaching.exercises import Exercise


class PreferencePair(Data):
    prompt: str
    chosen: str
    rejected: str


async def pair(
    exercise: Exercise, engine: Engine, tokenizer: Tokenizer, seeds: range
) -> PreferencePair | None:
    """The model's own right reply is preferred if it gave one, or else the demonstration."""
    assert exercise.attempt is not None
    attempts = list(filter(None, await all_of(exercise.attempt(engine, seed) for seed in seeds)))
    chosen = next((each.demonstration for each in attempts if each.right), exercise.demonstration)
    wrong = (each.demonstration for each in attempts if not each.right)
    if not (rejected := next((each for each in wrong if each.reply != chosen.reply), None)):
        return None
    return PreferencePair(
        prompt=tokenizer.render(chosen.messages), chosen=chosen.reply, rejected=rejected.reply
    )
