from unittest.mock import Mock

from marsql.learning.journal import open_steps
from marsql.learning.questions.synthesis import Synthesiser
from tests.learning.conftest import SAAS
from tests.sandbox.databases import create


def test_what_a_person_wrote_is_never_overwritten(learn, folder):
    learn(questions=1)
    knowledge = folder / "knowledge.toml"
    knowledge.write_text(edited := knowledge.read_text() + "# checked\n")
    done = learn(questions=2)
    assert (knowledge.read_text(), len(done.questions)) == (edited, 2)
    assert "is yours" in done.out
    assert sorted(path.name for path in folder.iterdir()) == [
        "knowledge.new.toml",
        "knowledge.toml",
        "learn.lock",
        "questions.jsonl",
    ]


def test_a_run_that_was_stopped_goes_on_to_the_same_end(learn, folder, monkeypatch):
    whole = learn(questions=8).text
    make, asked = Synthesiser.question, []

    async def stopping_once(self, number, taken):
        asked.append(number)
        if asked == [1, 2, 3, 4]:
            raise KeyboardInterrupt
        return await make(self, number, taken)

    monkeypatch.setattr(Synthesiser, "question", stopping_once)
    assert learn(questions=8).status != 0
    with (folder / ".learning/steps.jsonl").open("a") as steps:
        steps.write('\n{"question 4": {"datab')
    assert learn(questions=8).text == whole
    assert asked[:6] == [1, 2, 3, 4, 4, 5]


def test_a_stopped_run_is_forgotten_for_another_database_like_it(
    learn, saas, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(Synthesiser, "question", Mock(side_effect=KeyboardInterrupt))
        assert learn(questions=1).status != 0
    copy = create(tmp_path / saas.name, SAAS.replace("'pro'", "'gold'"))
    assert learn(db=copy).known["tables"]["accounts"]["columns"]["plan"]["labels"] == [
        "free",
        "gold",
    ]


def test_two_runs_do_not_share_a_folder(learn, folder):
    with open_steps(folder, "others"):
        assert "Another `marsql learn`" in learn().err


def test_the_knowledge_file_is_one_that_the_sandbox_reads(learn, marsql, saas, folder, cast):
    learn()
    marsql(
        *("ask", "saas", "Which accounts signed up in May?", "-n1", "--grounder=none"),
        *("--engine-url", cast.url, "--set", f"databases.saas.url={saas}"),
        *("--set", f"databases.saas.knowledge={folder / 'knowledge.toml'}"),
    )
    assert "written as DD/MM/YYYY" in cast.calls[0][0][1].content
