"""Passwords, tokens and keys reach no example, no index and no hint."""

from contextlib import aclosing
from hashlib import sha256

import pytest

from marsql_core.contracts.errors import SettingsError
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.settings.sections import DatabaseSettings
from marsql_sandbox.secrecy import without_secrets
from marsql_sandbox.values import index
from marsql_sandbox.worker.secrecy import looks_secret
from tests.sandbox.databases import create, find, hints, sandbox_of, values

DIGEST = sha256(b"made up").hexdigest()
RANDOM = "q7Zp2LxV9mKc4RtB8nWd3HsY6fJ"
KEY = "sk_" + "live_" + RANDOM
ACCOUNTS = f"""
CREATE TABLE users (name varchar(20), password varchar(20), h varchar(64));
INSERT INTO users VALUES ('Marta', 'tangerine', '{DIGEST}');
CREATE VIEW renamed AS SELECT password AS word, upper(password) AS shout FROM users;
CREATE VIEW nested AS SELECT word AS phrase FROM renamed;
CREATE VIEW names AS SELECT name FROM users;
CREATE TABLE settings (name varchar(20), value varchar(64));
INSERT INTO settings VALUES ('theme', 'Solarized'), ('billing', '{KEY}'), ('font', 'Garamond'),
    ('smtp_password', 'quince');
"""


def judged(table, *columns, **settings):
    tables = [Table(name=table, columns=list(columns))]
    schema = Schema(database="db", dialect="sqlite", version="", tables=tables)
    return without_secrets(schema, DatabaseSettings(url="db", **settings)).tables[0].columns


def is_secret(place, *examples):
    table, _, column = place.rpartition(".")
    name, _, declared = column.partition(":")
    return judged(table or "t", Column(name=name, type=declared, examples=list(examples)))[0].secret


@pytest.fixture
def accounts(tmp_path):
    return create(tmp_path / "accounts.sqlite", ACCOUNTS)


@pytest.mark.parametrize(
    "place",
    """password PasswordHash USERPASSWORD hashed_password pwd pw_hash user_pass passwd2 salt apiKey
    API-KEY aws_secret_access_key client_secret refreshToken token token_hash private_key_pem
    otp_secret recovery_codes pin:INT cvv:INT api_keys.key tokens.value Contraseña 密码
    Hasło 用户密码 パスワード 비밀번호 thecustomerportaladministratoraccountpassword
    encrypted_password_v2""".split(),  # noqa: SIM905
)
def test_a_secret_is_known_by_its_name_in_any_style(place):
    assert is_secret(place)


@pytest.mark.parametrize(
    "place",
    """token_count key_signature password_changed_at PasswordExpiry has_password token_type key
    api_key_id secretary passenger passport boarding_pass compass sort_key keyword pin_code hash
    prompt_tokens:INT token:INT salt:REAL secret:BOOLEAN reset_password:DATE spin""".split(),  # noqa: SIM905
)
def test_a_name_that_is_only_about_a_secret_or_like_one_is_none(place):
    assert not is_secret(place)


@pytest.mark.parametrize(
    "value",
    [
        f"$2b$12${RANDOM}",
        f"$argon2id$v=19$m=65536,t=3,p=4${RANDOM}",
        f"pbkdf2_sha256$600000${RANDOM}",
        "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln",
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        KEY,
        "AKIA" + "A" * 16,
        f"use ghp_{RANDOM} for now",
        "postgresql://app:quince@db/shop",
        "Server=db;Password=quince;",
        '{"api_key": "quince"}',
        DIGEST,
        RANDOM,
    ],
)
def test_a_secret_is_known_by_its_shape(value):
    assert is_secret("x", value)


@pytest.mark.parametrize(
    "value",
    [
        "123e4567-e89b-12d3-a456-426614174000",
        "https://example.com:8080/a/b?page=2",
        "marta@example.com",
        "ORD-2024-01-15-WAREHOUSE-0001",
        "InternationalBusinessMachines",
        "sk-learn-for-beginners-and-others",
        "Basic Instinct and other films",
        "2024-01-15T10:30:00+00:00",
        "1" * 40,
    ],
)
def test_an_ordinary_value_is_no_secret(value):
    assert not looks_secret(value)


def test_a_random_identifier_is_no_secret_unless_it_lets_one_in():
    places = ["order_id", "commit_sha", "orders.id", "sessions.id", "session_id"]
    assert [is_secret(place, DIGEST) for place in places] == [False, False, False, True, True]


def test_a_setting_whose_name_says_secret_gives_no_example_though_it_is_a_plain_word():
    names = Column(name="key", examples=["theme", "smtp.password"])
    assert judged("t", names, Column(name="value", examples=["dark", "quince"]))[1].examples == []


def test_labels_are_stored_values_too():
    phase = Column(name="token", labels=["NEW"])
    assert judged("t", phase) == [phase]
    assert judged("t", phase, example_values=False)[0].labels == []


async def test_examples_leave_out_secret_columns_and_single_secrets(open_sandbox, accounts):
    schema = await open_sandbox(accounts).schema("db")
    examples = {(t.name, c.name): c.examples for t in schema.tables for c in t.columns}
    assert [examples["users", name] for name in ("name", "password", "h")] == [["Marta"], [], []]
    assert examples["settings", "value"] == ["Solarized", "Garamond"]


async def test_no_hint_gives_a_secret(open_sandbox, accounts):
    sandbox = open_sandbox(accounts)
    for place in ("users WHERE password", "users WHERE name", "nested WHERE phrase"):
        [(code, message)] = await hints(sandbox, f"SELECT 1 FROM {place} = 'tangerin'")
        assert (code, "tangerine" in message.lower()) == ("no_such_value", False)


async def test_the_user_can_say_that_a_column_is_no_secret_and_take_that_back(accounts, tmp_path):
    rules = ["Users.Password", "main.settings.value"]
    async with aclosing(sandbox_of(accounts, tmp_path, not_secret=rules)) as sandbox:
        assert (await sandbox.schema("db")).tables[0].columns[1].examples == ["tangerine"]
        assert {"tangerine", "quince", KEY} <= {*await values(sandbox, f"tangerine, quince, {KEY}")}
    async with aclosing(sandbox_of(accounts, tmp_path, not_secret=rules[:1])) as sandbox:
        assert await values(sandbox, f"quince, {KEY}") == []


async def test_a_rule_that_names_nothing_is_an_error(open_sandbox, accounts):
    with pytest.raises(SettingsError, match=r"databases.db.not_secret: .*'users.pasword'"):
        await open_sandbox(accounts, not_secret=["users.pasword"]).schema("db")


async def test_an_index_of_the_released_format_is_removed(accounts, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(index, "FORMAT", 2)
        async with aclosing(sandbox_of(accounts, tmp_path)) as sandbox:
            await find(sandbox, "Marta")
    [old] = (tmp_path / "values").iterdir()
    async with aclosing(sandbox_of(accounts, tmp_path)) as sandbox:
        assert await values(sandbox, "Marta")
    assert not old.exists()


async def assert_index_has_no_secret(location, home):
    async with aclosing(sandbox_of(location, home)) as sandbox:
        found = await find(sandbox, f"Marta, Garamond, tangerine, quince, {KEY}, {DIGEST}")
    assert sorted((value.table, value.value) for value in found.values) == [
        ("names", "Marta"),
        ("settings", "Garamond"),
        ("users", "Marta"),
    ]
    [file] = (home / "values").iterdir()
    assert b"tangerine" not in file.read_bytes().lower()


async def test_the_index_has_no_secret_even_through_a_view(accounts, tmp_path):
    await assert_index_has_no_secret(accounts, tmp_path)


async def test_a_column_made_from_a_secret_gives_no_example_of_it(open_sandbox, tmp_path):
    script = """CREATE TABLE users (name TEXT, password TEXT, norm TEXT AS (lower(password)));
        INSERT INTO users VALUES ('Marta', 'Tangerine')"""
    [table] = (await open_sandbox(create(tmp_path / "db.sqlite", script)).schema("db")).tables
    assert [column.examples for column in table.columns] == [["Marta"], [], []]
