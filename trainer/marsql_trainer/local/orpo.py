"""One round of ORPO."""

from collections.abc import Sequence

from datasets import Dataset
from trl.experimental.orpo import ORPOConfig, ORPOTrainer

from marsql_trainer.local.fitting import Fitting
from marsql_trainer.teaching.pairs import PreferencePair


def train(fitting: Fitting, pairs: Sequence[PreferencePair]) -> None:
    tuning = fitting.plan.tuning
    arguments = {
        "beta": tuning.orpo_weight,
        "max_length": tuning.context_tokens,
        "remove_unused_columns": False,
    }
    rows = Dataset.from_list([pair.model_dump() for pair in pairs])
    fitting.run(fitting.trainer(ORPOTrainer, ORPOConfig, arguments, train_dataset=rows))
