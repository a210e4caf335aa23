import pytest

from marsql_core.engines.port import ModelInfo
from marsql_core.errors import SettingsError
from marsql_core.schema_text import quote, schema_text
from marsql_core.styles import default_style, load_style


@pytest.mark.parametrize(
    ("name", "embedded", "style"),
    [
        ("Yanghl0526/Qwen-SQL-7B-bird_10turn", False, "mars"),
        ("smollm2:360m", False, "guided"),
        ("Qwen/Qwen2.5-Coder-1.5B-Instruct", True, "guided"),
        ("Qwen/Qwen2.5-Coder-7B-Instruct", False, "chat"),
    ],
)
def test_the_default_style_follows_the_model_and_the_engine(name, embedded, style):
    assert default_style(ModelInfo(name=name, embedded=embedded)).base == style


def test_a_checkpoint_brings_its_own_style(tmp_path):
    (tmp_path / "marsql-style").mkdir()
    (tmp_path / "marsql-style/style.toml").write_text('base = "mars"\nschema_text = "m-schema"')
    style = default_style(ModelInfo(name=str(tmp_path), embedded=True))
    assert (style.inline, style.guided, style.schema_text) == (True, False, "m-schema")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "`base` must be"), ("base = 'chat'\ninlin = true", "inlin: unknown"), ("=", "line 1")],
)
def test_a_mistake_in_a_style_file_is_named(tmp_path, text, cause):
    (tmp_path / "style.toml").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        load_style(str(tmp_path))


@pytest.mark.parametrize(
    ("name", "dialect", "written"),
    [
        ("Albums", "sqlite", "Albums"),
        ("TABLE_A", "postgresql", '"TABLE_A"'),
        ("order", "mysql", "`order`"),
    ],
)
def test_a_name_is_quoted_only_where_its_dialect_needs_it(name, dialect, written):
    assert quote(name, dialect) == written


async def test_m_schema_has_the_published_layout(bookshop_sandbox):
    schema = (await bookshop_sandbox.schema("bookshop")).only(
        {"books": ["genre_id"], "genres": ["id"]}
    )
    text = schema_text(schema, "m-schema")
    assert text.startswith("【DB_ID】 bookshop\n【Schema】\n# Table: ")
    assert "# Table: genres\n[\n(id:INTEGER, Primary Key, Examples: [1, 2, 3])\n]" in text
    assert text.endswith("【Foreign keys】\nbooks.genre_id=genres.id")
