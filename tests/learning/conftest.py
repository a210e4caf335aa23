import json
import tomllib

import pytest

from tests.sandbox.databases import create

SAAS = """
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY, name TEXT, plan TEXT, signed_up TEXT, settings TEXT, api_token TEXT,
    deleted_at TEXT
);
CREATE TABLE invoices (
    id INTEGER PRIMARY KEY, account_id INTEGER, payer INTEGER, amount REAL, seats INTEGER
);
WITH RECURSIVE each (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM each WHERE n < 40)
INSERT INTO accounts SELECT 1000 + 37 * n, 'Firm ' || n, IIF(n % 4, 'free', 'pro'),
    printf('%02d/03/2024', n % 28 + 1), '{"billing": {"cycle": "yearly"}}', 'hunter' || n % 2,
    IIF(n % 10, NULL, '2024-05-01') FROM each;
INSERT INTO invoices SELECT NULL, id, 1000 + 37 * (id % 40 + 1), id / 10.0, id % 5 + 1
    FROM accounts, (SELECT 1 UNION SELECT 2);
"""


@pytest.fixture(scope="session")
def saas(tmp_path_factory):
    """It declares no foreign key."""
    return create(tmp_path_factory.mktemp("saas") / "saas.sqlite", SAAS)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "learned"


@pytest.fixture
def learn(marsql, saas, folder):
    def run(*flags, db=saas, questions=0, model=("--no-model",)):
        done = marsql("learn", db, "--out", folder, "--questions", questions, *model, *flags)
        if done.status == 0:
            done.text = "".join(path.read_text() for path in sorted(folder.glob("*.*l")))
            done.known = tomllib.loads((folder / "knowledge.toml").read_text())
            lines = (folder / "questions.jsonl").read_text().splitlines()
            done.questions = list(map(json.loads, lines))
        return done

    return run
