import pytest

from marsql_core.contracts.schema import ForeignKey
from marsql_grounding.keys import infer_keys
from marsql_grounding.ranker.lexicon import Lexicon
from tests.grounding.schemas import schema_of


def inferred(schema):
    return {
        f"{table}.{key.columns[0]} -> {key.table}.{key.references[0]}"
        for table, keys in infer_keys(schema, Lexicon().stems).items()
        for key in keys
    }


@pytest.mark.parametrize(
    ("table", "key", "column"),
    [
        ("customers", "*id", "customer_id"),
        ("customers", "id", "CustomerID"),
        ("categories", "*category_id", "category_id"),
        ("drivers", "*driverid", "driverid"),
        ("teams", "*id", "home_team_id"),
        ("dim_store", "store_key", "store_key"),
        ("people", "*person_id", "person_id"),
        ("country", "*code", "country"),
    ],
)
def test_a_column_named_after_a_tables_key_refers_to_it(table, key, column):
    schema = schema_of(**{table: key}, facts=f"*id {column}")
    assert inferred(schema) == {f"facts.{column} -> {table}.{key.lstrip('*')}"}


@pytest.mark.parametrize(
    "tables",
    [
        {"ships": "*id name", "sailors": "*id name"},
        {"ships": "*id", "voyages": "ship_id:TEXT"},
        {"ship": "*id", "ships": "*id", "voyages": "ship_id"},
    ],
    ids=["a common name", "another type", "two candidates"],
)
def test_a_doubtful_key_is_not_inferred(tables):
    assert inferred(schema_of(**tables)) == set()


def test_a_key_stays_among_the_tables_with_its_prefix():
    schema = schema_of(hr__orders="*id", sales__orders="*id", sales__lines="order_id")
    assert inferred(schema) == {"sales__lines.order_id -> sales__orders.id"}


def test_tables_with_a_declared_key_get_no_other():
    declared = ForeignKey(columns=["vessel"], table="ships", references=["id"])
    schema = schema_of(ships="*id", voyages="vessel ship_id").with_keys({"voyages": [declared]})
    assert inferred(schema) == set()
