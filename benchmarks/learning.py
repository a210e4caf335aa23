"""What `marsql learn` gains on BIRD's questions, of which it sees none.

    python -m benchmarks.learning DATA WORK PART...

The parts are `sft`, `grpo`, `spider` and `knowledge`. Every stage keeps its work in WORK, so the
command goes on after a kill.
"""

import argparse
import json
import shlex
from pathlib import Path

from benchmarks.stages import compare, evaluate, marsql, train
from marsql_core.settings.sections import DEMO_MODEL

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SFT = "--steps 200 learning_rate=1e-3 batch_size=8 micro_batch_size=2 holdout=0"
GRPO = (
    "--steps 8 --max-turns 1 learning_rate=2e-4 batch_size=4 rollouts=6 micro_batch_size=3 "
    "temperature=0.8 top_p=1 holdout=0"
)
ASK, SAMPLE = "-n 4 --seed 0 --concurrency 8", 100


class Trial:
    def __init__(self, options):
        self.data, self.work = options.data, options.work
        self.bird = self.data / "bird/with_rows"
        self.databases = sorted(self.bird.glob("*/*.sqlite"))

    def learn(self):
        folders = [self.work / "by-rule" / database.stem for database in self.databases]
        for database, folder in zip(self.databases, folders, strict=True):
            if not (folder / "learn.lock").exists():
                marsql("learn", database, "--out", folder, "--no-model")
        return folders

    def trained(self, objective, model, name, flags):
        written = [folder / "questions.jsonl" for folder in self.learn()]
        (questions := self.work / "learned.jsonl").write_text("".join(map(Path.read_text, written)))
        train(objective, questions, self.bird, model, self.work / name, flags)
        return self.work / name

    def answers(self, model, limit=SAMPLE):
        out, flags = self.work / f"{Path(model).name}.jsonl", f"{ASK} --limit {limit}"
        return evaluate(self.bird / "test.json", self.bird, model, out, flags)[:limit]

    def sft(self):
        taught = self.trained("sft", MODEL, "sft", SFT)
        compare("SFT", self.answers(MODEL), self.answers(taught), "bird")

    def grpo(self):
        taught = self.trained("sft", MODEL, "sft", SFT)
        rewarded = self.trained("grpo", taught, "grpo", GRPO)
        compare("then GRPO", self.answers(taught, 200), self.answers(rewarded, 200), "bird")

    def spider(self):
        spider, general = self.data / "spider", self.work / "spider"
        train("sft", spider / "train_spider.json", spider / "database", MODEL, general, SFT)
        taught = self.trained("sft", general, "spider-sft", SFT.replace("200", "100"))
        compare("SFT after Spider", self.answers(general), self.answers(taught), "bird")

    def knowledge(self):
        rows = json.loads((self.bird / "test.json").read_text())[:SAMPLE]
        questions = self.work / "no-evidence.json"
        questions.write_text(json.dumps([row | {"evidence": ""} for row in rows]))
        folders = self.learn()
        known = [
            f"--set=databases.{database.stem}.{key}={value}"
            for database, folder in zip(self.databases, folders, strict=True)
            for key, value in (("url", database), ("knowledge", folder / "knowledge.toml"))
        ]
        runs = {"unknown": ASK, "known": f"{ASK} {shlex.join(known)}"}
        before, after = (
            evaluate(questions, self.bird, DEMO_MODEL, self.work / f"{name}.jsonl", flags)
            for name, flags in runs.items()
        )
        compare("knowledge, without evidence", before, after, "bird")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in "data", "work":
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="+", choices=["sft", "grpo", "spider", "knowledge"])
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        getattr(Trial(options), part)()


if __name__ == "__main__":
    main()
