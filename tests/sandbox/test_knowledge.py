import pytest

from marsql_core.contracts.errors import SettingsError
from marsql_core.knowledge.notes import relevant
from marsql_sandbox.knowledge import read_knowledge

CLEAN = """
[tables.books]
description = "One row for each edition"
columns.price = "In euros, before tax"

[joins]
"books.year" = "shops.id"

[terms]
bargain = { means = "price < 10", also = ["cheap book"] }
"""
AS_TYPED = """\ufeff
[Terms.bargain]
Also = "cheap book"
Means = '''
price
  < 10'''
[JOINS]
Books.Year = '"SHOPS".[id]'
[Tables.Books]
Description = "One row for each edition"
[Tables.Books.Columns]
PRICE = "In euros, before tax"
""".replace("\n", "\r\n")


@pytest.fixture
async def read(bookshop_sandbox, tmp_path):
    schema = await bookshop_sandbox.schema("bookshop")

    def laid_over(text):
        (file := tmp_path / "knowledge.toml").write_bytes(text.encode())
        return read_knowledge(file).laid_over(schema, hides=False)

    return laid_over


def test_descriptions_and_joins_become_part_of_the_schema(read):
    books = next(table for table in read(CLEAN).tables if table.name == "books")
    assert (books.description, books.columns[-1].description) == (
        "One row for each edition",
        "In euros, before tax",
    )
    assert (books.foreign_keys[-1].columns, books.foreign_keys[-1].table) == (["year"], "shops")
    assert read(AS_TYPED) == read(CLEAN)


@pytest.mark.parametrize(
    ("question", "subjects"),
    [
        ("Which cheap books are there?", ["bargain", "books:"]),
        ("Any BARGAINS?", ["bargain"]),
        ("What did we take before tax?", ["books.price:"]),
        ("Where are the shops?", []),
    ],
)
def test_a_note_bears_on_a_question_that_has_its_words(read, question, subjects):
    assert [line.split()[0] for line in relevant(read(CLEAN).notes, question)] == subjects


def test_a_term_that_is_also_a_filler_word_is_matched_as_spelt(read):
    notes = read("terms.US = 'the country USA'").notes
    assert (len(relevant(notes, "US shops")), relevant(notes, "Show us shops")) == (1, [])


def test_what_the_database_lacks_is_logged_and_never_shown(read, caplog):
    schema = read('tables.books.columns.cost = "unsaid"\njoins."books.id" = "gone.id"')
    assert "unsaid" not in schema.model_dump_json()
    assert "books.cost, gone" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("terms:\n  a: b", "line 1"),
        ("[glossary]", "glossary: unknown name"),
        ("terms.a = 1", "terms.a"),
        ('joins."books.id, year" = "shops.id"', "unequal sides"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(SettingsError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("term", "question", "bears"),
    [
        ("우수 고객", "우수 고객은 몇 명입니까?", True),
        ("우수 고객", "우수고객이 산 책", True),
        ("우수 고객", "신규 고객은 몇 명입니까?", False),
        ("VIP", "VIP는 누구입니까?", True),
        ("крупный клиент", "Сколько у нас крупных клиентов?", True),
        ("крупный клиент", "Сколько у нас новых клиентов?", False),
        ("aktiver Kunde", "Wie viele aktiven Kunden gibt es?", True),
        ("sadık müşteri", "Sadık müşterilerimizin sayısı nedir?", True),
        ("kanta-asiakas", "Montako kanta-asiakasta meillä on?", True),
        ("عميل نشط", "من هو العميل النشط؟", True),
        ("ลูกค้าประจำ", "มีลูกค้าประจำกี่คน", True),
        ("cost", "Which costumes are there?", False),
    ],
)
def test_a_term_is_found_with_the_endings_of_its_language(read, term, question, bears):
    assert bool(relevant(read(f'terms."{term}" = "x > 1"').notes, question)) == bears


def test_a_value_in_a_definition_keeps_its_spaces(read):
    [note] = read("terms.works = \"name  = 'Nord  Werk'\"").notes
    assert note.text == "works means name = 'Nord  Werk'"
