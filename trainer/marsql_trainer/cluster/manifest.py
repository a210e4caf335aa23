"""What a job is told: the files in its working directory, and its variables."""

from pathlib import Path
from typing import Self

from marsql_core.contracts.data import Data
from marsql_trainer.plan import Plan

OPENRLHF = "0.11.2"

# Ray unpacks the working directory at another path on each node, and starts every process in it.
MANIFEST = Path("manifest.json")
AGENT = Path("marsql_agent.py")
TRAIN = Path("train.jsonl")
HELD_OUT = Path("held_out.jsonl")

SANDBOX_URL = "MARSQL_SERVICES__SANDBOX"
SANDBOX_TOKEN = "MARSQL_SERVICES__TOKEN"
WANDB_KEY = "WANDB_API_KEY"


class GoldCheck(Data):
    """A gold query, which shows whether the cluster's database is the one that was prepared on."""

    database: str
    sql: str
    fingerprint: str


class Manifest(Data):
    name: str
    plan: Plan
    command: list[str]
    gold_checks: list[GoldCheck]

    @classmethod
    def read(cls) -> Self:
        return cls.model_validate_json(MANIFEST.read_bytes())


def runs_sql(plan: Plan) -> bool:
    return plan.objective == "grpo" and plan.job != "grounding"
