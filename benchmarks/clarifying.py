"""What asking back gains, replayed for a user who picks the right reading if it is offered.

    python -m benchmarks.clarifying RUN DB_DIR [SELECTOR]

Its peer asks on as many questions, drawn at random, and offers as many of the best candidates as
a clarification can. Scores are under `spider`. Nothing is timed.
"""

import asyncio
import sys
from pathlib import Path

from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.selection.decision import decide
from marsql_core.selection.splits import MOST_RIVALS
from marsql_evaluation.runs import read_run
from marsql_orchestrator.clarifying import between


async def main(run: str, databases: str, selector: str = "vote") -> None:
    records = [record for record in read_run(Path(run)).records if "spider" in record.marks]
    right = asked = mendable = mended = within_reach = unnamed = 0
    async with open_testbed(with_databases(configure(), [], Path(databases))) as testbed:
        for record in records:
            outcomes, example = record.marks["spider"].trajectories, record.example
            decision = await decide(record.trajectories, selector, question=example.question)

            def holds_right(candidates, outcomes=outcomes) -> bool:
                return any(outcomes[c.trajectories[0]] == "right" for c in candidates if c.votes)

            if decision.readings:
                schema = await testbed.sandbox.schema(example.database)
                clarification = between(decision.readings, schema)
                print(f"{example.question}\n    {clarification.question}")
                asked += 1
                unnamed += " in query " in clarification.question
            if holds_right(decision.candidates[:1]):
                right += 1
            elif "right" in outcomes:
                mendable += 1
                mended += holds_right(decision.readings)
                within_reach += holds_right(decision.candidates[: 1 + MOST_RIVALS])
    share = asked / len(records)
    print(f"\nRight without asking: {right} of {len(records)}; with it, {right + mended}")
    print(f"Asked on {asked} ({share:.1%}); in {unnamed}, two options differ only by a number")
    print(
        f"Of {mendable} wrong answers with a right candidate, {mended} go ({mended / mendable:.1%})"
    )
    print(f"At random, {share * within_reach:.1f} would ({share * within_reach / mendable:.1%})")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
