import pytest

from marsql_core.engines.embedded.tokenizer import Tokenizer
from tests.engines.tiny import build_tiny_model
from tests.trainer.demonstrations import write_questions


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untrained")
    return build_tiny_model(folder, initializer_range=0.02, max_position_embeddings=8192)


@pytest.fixture(scope="session")
def byte_tokenizer(untrained):
    return Tokenizer.load(untrained)


@pytest.fixture
def train(marsql, bookshop, untrained, tmp_path):
    """`marsql train` into `tmp_path / "out"`. Keywords are training settings."""

    def run(objective, agent, *flags, model=untrained, questions=None, **settings):
        questions = questions or write_questions(tmp_path / "questions.json")
        sets = [f"--set=training.{name}={value}" for name, value in settings.items()]
        common = ["--db", bookshop, "--agent", agent, "--model", model, "--out", tmp_path / "out"]
        return marsql("train", objective, questions, *common, *sets, *flags)

    return run
