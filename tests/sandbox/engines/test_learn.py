"""`marsql learn` writes each engine's own SQL."""

import json
import tomllib

from tests.sandbox.engines.engines import STORING, on

PEOPLE = ", ".join(
    f"({n}, 'Person {n}', {n % 3 + 1}, '202{n % 5}-03-0{n % 9 + 1}', {n}.5, '{{\"lang\": \"en\"}}')"
    for n in range(1, 1101)
)
SCRIPT = """
CREATE TABLE teams (id int PRIMARY KEY, name varchar(20));
INSERT INTO teams VALUES (1, 'Red'), (2, 'O''Neill'), (3, '50%');
CREATE TABLE people (
    id int PRIMARY KEY, name varchar(20), team_id int, born date, pay decimal(9, 2), prefs json
);
"""


@on(STORING)
def test_a_database_is_learned_whatever_its_engine(engine, marsql, tmp_path):
    name, url = engine.create(SCRIPT)
    engine.server.run(name, f"INSERT INTO people VALUES {PEOPLE}")
    assert marsql("learn", url, "--out", tmp_path, "--no-model", "--questions", 60).status == 0
    known = tomllib.loads((tmp_path / "knowledge.toml").read_text())
    assert known["joins"] == {"people.team_id": "teams.id"}
    assert known["tables"]["people"]["columns"] == {
        "born": {"profile": "from 2020-03-01 to 2024-03-09"},
        "pay": {"profile": "from 1.5 to 1100.5"},
        "prefs": {"keys": ["lang"]},
    }
    made = list(map(json.loads, (tmp_path / "questions.jsonl").read_text().splitlines()))
    for part in "JOIN", "GROUP BY", "EXTRACT(YEAR":
        assert any(part in each["sql"] for each in made), part
