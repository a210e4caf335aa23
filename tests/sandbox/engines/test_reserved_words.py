"""Each keyword that an engine lists can name a table and a column, written as a prompt shows it."""

from contextlib import closing

from marsql_core.prompting.schema_text import quote
from tests.sandbox.engines.engines import STORING, connection_to, on, read

KEYWORDS = {
    "postgresql": "SELECT word FROM pg_get_keywords()",
    "mysql": "SELECT word FROM information_schema.KEYWORDS",
    "duckdb": "SELECT keyword_name FROM duckdb_keywords()",
}


@on(STORING)
def test_every_keyword_reads_its_column(engine):
    listed = engine.server.run("shop", KEYWORDS[engine.dialect])
    words = sorted({word.lower() for (word,) in listed if word.isidentifier()})
    with closing(connection_to(engine.shop)) as connection:

        def reads_its_column(word):
            shown, quoted = (quote(word, engine.dialect, always) for always in (False, True))
            sql = (
                f"WITH {quoted} AS (SELECT 7 AS {quoted}) SELECT {shown}, {shown}.{shown}"
                f" FROM {shown} WHERE {shown} = 7 GROUP BY {shown} ORDER BY {shown}"
            )
            return read(connection, sql).rows == [[7, 7]]

        assert len(words) > 300
        assert [word for word in words if not reads_its_column(word)] == []
