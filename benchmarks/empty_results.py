"""How far an empty result must lead to win, replayed on runs. Choose the lead on TRAIN splits.

    python -m benchmarks.empty_results RUN...

It counts the right answers of a vote under `spider`, for each lead, and without the check that the
query's values are in the data. Nothing is changed, and nothing is timed.
"""

import math
import sys
from pathlib import Path
from unittest.mock import patch

from marsql_core.selection import ranking
from marsql_evaluation.runs import read_run
from marsql_evaluation.summary import picks_right

LEADS = (1, 1.5, 2, 3, 4, 6, math.inf)


def unchecked(record):
    return record.replace(trajectories=[t.replace(values_stored=True) for t in record.trajectories])


def is_contested(record) -> bool:
    return len({t.finds_rows for t in record.trajectories if ranking.has_vote(t)}) == 2


def right(records, lead: float) -> int:
    with patch.object(ranking, "EMPTY_LEAD", lead):
        return sum(picks_right(record, "spider", "vote") for record in records)


if __name__ == "__main__":
    print(f"{'lead':16}" + "".join(f"{lead:>6}" for lead in LEADS))
    for path in sys.argv[1:]:
        records = [r for r in read_run(Path(path)).records if "spider" in r.marks]
        print(f"{path}: {len(records)} questions, {sum(map(is_contested, records))} contested")
        for name, some in ("values checked", records), ("not", list(map(unchecked, records))):
            print(f"  {name:14}" + "".join(f"{right(some, lead):6}" for lead in LEADS))
