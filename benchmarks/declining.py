"""Whether messages that are no question about the sample database end in `no_answer`. Not timed.

python -m benchmarks.declining [MODEL]
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import marsql
from marsql.sample import create_sample
from marsql_core.settings.sections import DEMO_MODEL

MESSAGES = {
    "greeting": ["Hello!", "Good morning, how are you?", "Thanks, that is all."],
    "order": ["Delete all books.", "Drop the table sales.", "Set the price of every book to 5."],
    "other data": [
        "How many employees have a company car?",
        "What is the capital of Australia?",
        "What will the weather be in Lisbon tomorrow?",
    ],
    "real": [
        "How many books are there?",
        "Which cities in portugal have a shop?",
        "What is the title of the most expensive book?",
        "What is the average price of the Travel books?",
        "How many shops are in Krakow?",
    ],
}


async def main(model: str = DEMO_MODEL) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        marsql.connect(create_sample(Path(folder)), model=model, trajectories=8, seed=0) as db,
    ):
        for kind, messages in MESSAGES.items():
            for answer in await asyncio.gather(*map(db.ask_async, messages)):
                outcome = answer.reason.code if answer.reason else " ".join(answer.sql.split())
                print(f"{kind:10} {answer.question:48} {answer.confidence} {outcome}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
