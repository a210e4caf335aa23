"""What the sandbox counts. No label names a database, since there may be thousands."""

from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from marsql_core.contracts.results import Status
from marsql_core.http.metrics import SECONDS

_QUERIES = Counter("marsql_queries", "Queries run, by status or `outage`", ["status"])
QUERIES = {status: _QUERIES.labels(status) for status in (*get_args(Status), "outage")}
_SPARED = Counter("marsql_queries_spared", "Queries answered without being run", ["by"])
CACHED, MERGED = _SPARED.labels("cache"), _SPARED.labels("merging")
QUERY_SECONDS = Histogram(
    "marsql_query_seconds", "A lone query's time, with its wait", buckets=SECONDS
)
PENDING = Gauge("marsql_queries_pending", "Queries waiting or running")
WORKERS_STARTED = Counter("marsql_workers_started", "Worker processes started")
DATABASES_DOWN = Gauge("marsql_databases_down", "Databases whose last use failed")
