import pytest

from marsql.configuration import configure, with_databases, with_one_database
from marsql_core.contracts.errors import InputError, SettingsError
from marsql_core.settings.sections import Settings


@pytest.fixture
def config(tmp_path):
    def write(text):
        (path := tmp_path / "marsql.toml").write_text(text, "utf-8-sig")
        return path

    return write


def test_flags_win_over_variables_and_variables_over_the_file(config, monkeypatch):
    file = config("[pipeline]\nseed = 1\nmax_turns = 1\ntrajectories = 1")
    monkeypatch.setenv("MARSQL_PIPELINE__SEED", "2")
    monkeypatch.setenv("MARSQL_PIPELINE__MAX_TURNS", "2")
    pipeline = configure(file, seed=3).pipeline
    assert (pipeline.trajectories, pipeline.max_turns, pipeline.seed) == (1, 2, 3)


@pytest.mark.parametrize("name", ["MARSQL_PIPELINE__SEDE", "MARSQL_SEDE"])
def test_an_unknown_variable_is_an_error(monkeypatch, name):
    monkeypatch.setenv(name, "1")
    with pytest.raises(SettingsError, match="sede: unknown name"):
        configure()


def test_an_agent_must_name_an_engine_that_exists(config):
    with pytest.raises(SettingsError, match=r"no \[engines.big\]"):
        configure(config("[agents.generation]\nengine = 'big'"))


def test_a_secret_can_come_from_a_file_and_is_never_shown(tmp_path, monkeypatch):
    (tmp_path / "key").write_text("hunter2\n")
    monkeypatch.setenv("MARSQL_ENGINES__DEFAULT__API_KEY_FILE", str(tmp_path / "key"))
    settings = configure()
    assert settings.engine("default").api_key.get_secret_value() == "hunter2"
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize("urls", ["http://a:1, http://b:2", '["http://a:1", "http://b:2"]'])
def test_a_list_is_json_or_has_commas(urls):
    assert [url.port for url in configure(engine_url=urls).engine("default").urls] == [1, 2]


def test_the_model_flag_reaches_every_engine(config):
    settings = configure(config("[engines.big]\nmodel = 'a'\nstyle = 'mars'"), model="b")
    assert (settings.engine("big").model, settings.engine("big").style) == ("b", "mars")


@pytest.mark.parametrize(
    ("db", "name"),
    [
        ("data/My Shop.db", "My Shop"),
        ("sqlite:///data/shop.sqlite", "shop"),
        ("postgresql://me:pa/ss@host/shop?sslmode=require", "shop"),
    ],
)
def test_a_database_is_named_after_its_file_or_url(db, name):
    assert with_one_database(Settings(), db)[1] == name
    assert list(with_databases(Settings(), [db], None).databases) == [name]


def test_a_folder_holds_flat_or_nested_databases(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("a.sqlite", "b/b.sqlite", "b/other.sqlite"):
        (tmp_path / name).touch()
    assert list(with_databases(Settings(), ["c=x.db"], tmp_path).databases) == ["a", "b", "c"]
    with pytest.raises(InputError, match="holds no"):
        with_databases(Settings(), [], tmp_path / "absent")
