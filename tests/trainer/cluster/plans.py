"""Plans and problems for the bookshop, and what the scripted model says to each question."""

from pathlib import Path

from marsql_core.contracts.ports import Rollout, Task
from marsql_core.contracts.results import SandboxQuery
from marsql_core.methods.papers import MARS, SQL_R1
from marsql_core.prompting.styles import load_style
from marsql_core.settings.sections import Tuning
from marsql_trainer.plan import Plan, tune
from marsql_trainer.problems import RenderedDemonstration, TrainingProblem

TOKEN = "token-of-the-sandbox"
GOLD = "SELECT name FROM genres"
DEMONSTRATIONS = [
    RenderedDemonstration(prompt=f"Question {n}\n", completion=f"Answer {n}") for n in range(3)
]


def plan_of(objective="grpo", job="generation", *, style="mars", **choices):
    """Each choice is one of the plan's fields, or else of its tuning."""
    fields = {"model": "org/model", "out": Path("/runs/first"), "max_turns": 2}
    fields |= {name: choices.pop(name) for name in Plan.model_fields if name in choices}
    recipe = SQL_R1 if job == "sql-r1" else MARS
    fields.setdefault("reward", recipe.reward)
    tuning = tune(objective, job, recipe, "openrlhf", Tuning(**choices))
    return Plan(objective=objective, job=job, style=load_style(style), tuning=tuning, **fields)


async def problem_of(sandbox, question, sql=GOLD, table=None):
    schema = await sandbox.schema("bookshop")
    if table:
        schema = schema.replace(tables=[each for each in schema.tables if each.name == table])
    task = Task(database="bookshop", question=question)
    gold = await sandbox.execute(SandboxQuery(database="bookshop", sql=sql))
    return TrainingProblem(
        id=question,
        rollout=Rollout(task=task, grounded_schema=schema, number=0, seed=0, max_turns=2),
        sql=sql,
        fingerprint=gold.fingerprint,
        columns={"genres": ["name"]},
    )


LOOK = "<think>Look.</think>\n<sql>SELECT name FROM genres WHERE id = 2</sql>"
SOLVE = f"<think>All of them.</think>\n<solution>{GOLD}</solution>"
FENCED = f"Easy.</think>\n<answer>```sql\n{GOLD}\n```</answer>"
"""The agent opens the think block itself."""
SCRIPT = {
    "Who explores?": [LOOK, SOLVE],
    "Who runs on?": [f"{LOOK}\n<observation>Made up</observation>", SOLVE],
    "Who is wrong?": ["<think>Hm.</think>\n<solution>SELECT title FROM books</solution>"],
    "Who does not think?": [f"<solution>{GOLD}</solution>"],
    "Who never ends?": [LOOK],
    "Who rambles?": ["<think>" + "and so on " * 500],
    "Who is aborted?": [None],
    "Who answers at once?": [FENCED],
    "Who names columns?": ['<think>The name.</think>\n<answer>["name"]</answer>'],
    "Who is guided?": [" name FROM genres;\n"],
}
