"""Two runs on the same conversations, compared on their first questions and on their follow-ups.

python -m benchmarks.conversations BASE.jsonl NEW.jsonl
"""

import sys
from pathlib import Path

from benchmarks.stages import compare
from marsql_evaluation.runs import read_run

if __name__ == "__main__":
    base, new = ({r.index: r for r in read_run(Path(path)).records} for path in sys.argv[1:])
    both = sorted(base.keys() & new.keys())
    for name, follows in ("first questions", False), ("follow-ups", True):
        chosen = [index for index in both if bool(new[index].example.earlier) == follows]
        for metric in "spider", "business":
            runs = ([run[index] for index in chosen] for run in (base, new))
            compare(f"{name}, under {metric}", *runs, metric)
