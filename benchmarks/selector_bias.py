"""How much a guided selector goes by a rival's place in the list. Nothing here is timed.

The groups are the three commonest results of saved candidates, where one of them is right.

    python -m benchmarks.selector_bias QUESTIONS DB_DIR MODEL GROUPS CANDIDATES...
"""

import asyncio
import sys
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.contracts.ports import PickRequest
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.methods.choices import choose
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import BUILT_IN
from marsql_core.selection.ranking import rank
from marsql_core.selection.tournament import GROUP
from marsql_core.settings.sections import EngineSettings, PipelineSettings
from marsql_evaluation import scoring, selecting
from marsql_evaluation.formats.predictions import read_predictions
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.marking import mark
from marsql_validation import guided, selector
from marsql_validation.agent import TEMPLATES

VOTE = choose(PipelineSettings(selector="vote"))


async def main(questions, databases, model, groups, *candidates) -> None:
    settings = with_databases(configure(), [], Path(databases))
    examples = read_questions(Path(questions), None)
    records = selecting.pool([read_predictions(Path(path), examples) for path in candidates], None)
    async with open_testbed(settings) as testbed:
        records = await scoring.set_aside_missing(testbed, records, True)
        records = await mark(testbed, await selecting.select(testbed, records, VOTE), "spider")

    groups_found = []
    for record in (record for record in records if not record.skipped):
        rivals = [c for c in rank(record.trajectories, "vote") if c.votes][:GROUP]
        right = [record.marks["spider"].trajectories[c.trajectories[0]] == "right" for c in rivals]
        if len(rivals) == GROUP and any(right):
            groups_found.append((PickRequest(task=record.example.task, rivals=rivals), right))
    groups_found = groups_found[:: max(1, len(groups_found) // int(groups))][: int(groups)]

    places, wins = Counter(), Counter()
    async with aclosing(EmbeddedEngine(EngineSettings(model=model))) as engine:
        role = Role(engine, BUILT_IN["guided"])
        prompts = await role.prompts("selector", TEMPLATES)
        for request, right in groups_found:
            shares = (
                await selector.ballot(role, prompts, request, guided.shares, guided.brief_text)
            ).shares
            places[1 + (place := shares.index(max(shares)))] += 1
            wins["the most votes"] += right[0]
            wins["asked once, in the order of the votes"] += right[place]
            wins["asked in every rotation"] += right[
                (await guided.pick(role, prompts, request)).index
            ]
    print(f"Of {len(groups_found)} groups, the place picked: {dict(places)}. Right: {dict(wins)}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
