import pytest

from marsql_core.contracts.errors import SettingsError
from marsql_core.contracts.models import Abilities, ModelInfo
from marsql_core.prompting.schema_text import quote, schema_text
from marsql_core.prompting.styles import load_style, style_for

CAPABLE = Abilities(
    thinks="never",
    template_opens_thought=False,
    follows_tags=True,
    calls_tools=True,
    continues=True,
    probabilities=True,
    tokens_a_second=None,
)


@pytest.mark.parametrize("embedded", [True, False])
@pytest.mark.parametrize(
    ("name", "differences", "style"),
    [
        ("Yanghl0526/Qwen-SQL-7B-bird_10turn", {}, "mars"),
        ("smollm3", {}, "chat"),
        ("huge", {"follows_tags": False}, "guided"),
        ("huge", {"follows_tags": False, "continues": False}, "chat"),
        ("huge", {"follows_tags": False, "thinks": "always"}, "chat"),
    ],
)
def test_the_default_style_follows_what_the_model_does(name, differences, embedded, style):
    model = ModelInfo(name=name, embedded=embedded, abilities=CAPABLE.replace(**differences))
    assert style_for(model).base == style


@pytest.mark.parametrize("chosen", [None, load_style("mars")])
@pytest.mark.parametrize(("name", "paper"), [("x/SQL-R1-7B", True), ("other", False)])
def test_only_the_papers_checkpoints_get_the_papers_own_texts(name, chosen, paper):
    assert style_for(ModelInfo(name=name), chosen).paper == paper


def test_a_checkpoint_brings_its_own_style(tmp_path):
    (tmp_path / "marsql-style").mkdir()
    (tmp_path / "marsql-style/style.toml").write_text('base = "mars"\nschema_text = "m-schema"')
    style = style_for(ModelInfo(name=str(tmp_path), embedded=True))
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
