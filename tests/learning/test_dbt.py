"""`learn --from` a project that real dbt has built."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.needs import missing, shared_data

DBT = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "marsql-tools/dbt/bin/dbt"
TIME_SPINE = "SELECT CAST(range AS DATE) AS date_day FROM range(DATE '2018-01-01', DATE '2019-01-01', INTERVAL 1 DAY)"  # noqa: E501
SEMANTICS = """
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: order_date}
    entities: [{name: order, type: primary, expr: order_id}]
    dimensions:
      - {name: order_date, type: time, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
    measures:
      - {name: takings, agg: sum, expr: amount}
      - {name: order_count, agg: count, expr: order_id}
metrics:
  - name: revenue
    label: Net revenue
    type: simple
    type_params: {measure: takings}
    filter: "{{ Dimension('order__status') }} = 'completed'"
  - {name: orders_placed, label: Orders placed, type: simple, type_params: {measure: order_count}}
  - name: basket
    label: Basket
    type: ratio
    type_params: {numerator: revenue, denominator: orders_placed}
  - {name: running, label: Running, type: cumulative, type_params: {measure: takings}}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not DBT.exists():
        missing("dbt, which .ci/install-dbt installs")
    project = tmp_path_factory.mktemp("dbt") / "jaffle_shop"
    shutil.copytree(shared_data("jaffle_shop"), project, copy_function=shutil.copyfile)
    for folder in project, project / "models":
        folder.chmod(0o755)
    (project / "models/metricflow_time_spine.sql").write_text(TIME_SPINE)
    (project / "models/semantics.yaml").write_text(SEMANTICS)
    offline = "--no-send-anonymous-usage-stats", "--no-version-check"
    subprocess.run([DBT, *offline, "build"], cwd=project, check=True)
    return project


@pytest.fixture
def done(learn, project):
    return learn("--from", project, db=project / "jaffle_shop.duckdb", questions=10)


@pytest.mark.slow
def test_every_description_relationship_and_list_of_values_arrives(done, project):
    files = (yaml.safe_load(path.read_text()) for path in project.glob("models/**/*.yml"))
    compared = 0
    for model in (model for file in files for model in file["models"]):
        table = done.known["tables"][model["name"]]
        assert table.get("description") == model.get("description")
        for column in model["columns"]:
            if column["name"] == "total_order_amount":  # the project describes it, but has none
                assert "customers.total_order_amount" in done.out
                continue
            learned = table["columns"].get(column["name"], {})
            if "doc(" in column.get("description", ""):
                assert "| placed" in learned["description"]
            else:
                assert learned.get("description") == column.get("description")
            for test in column.get("tests", []):
                if isinstance(test, dict) and (accepted := test.get("accepted_values")):
                    assert learned["labels"] == accepted.get("arguments", accepted)["values"]
                    compared += 1
    assert compared == 3
    assert done.known["joins"]["orders.customer_id"] == "customers.customer_id"
    assert '"customers.customer_id" # a dbt test' in done.text


@pytest.mark.slow
def test_metrics_become_terms(done):
    revenue = "SUM(amount) over orders where (orders.status = 'completed')"
    assert done.known["terms"]["net revenue"] == revenue
    assert done.known["terms"]["basket"] == f"({revenue}) divided by (COUNT(order_id) over orders)"
    assert "the metric running" in done.out


def test_a_project_that_was_not_parsed_says_what_to_run(learn, tmp_path):
    (tmp_path / "dbt_project.yml").touch()
    assert "dbt parse" in " ".join(learn("--from", tmp_path).err.split())
