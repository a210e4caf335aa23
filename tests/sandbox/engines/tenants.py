"""A small SaaS database, whole and as each tenant's own copy, and seeded queries about it."""

from random import Random

RULES = {
    "customers": "tenant_id = :tenant",
    "orders": "orders.tenant_id = :tenant -- the usual rule",
    "items": "order_id IN (SELECT id FROM orders WHERE tenant_id = :tenant)",
}
MARKER = "Zanzibar"
"""Every text of tenant 8 has it."""
_TABLES = """
    CREATE TABLE plans (id integer PRIMARY KEY, name varchar(40));
    CREATE TABLE customers (id integer PRIMARY KEY, tenant_id integer, name varchar(40),
        plan_id integer);
    CREATE TABLE orders (id integer PRIMARY KEY, tenant_id integer, customer_id integer,
        total integer, note varchar(40));
    CREATE TABLE items (id integer PRIMARY KEY, order_id integer, quantity integer,
        label varchar(40));
    CREATE INDEX orders_by_total ON orders (total);
    INSERT INTO plans VALUES (1, 'Free'), (2, 'Team');
"""
_COLUMNS = {
    "plans": (["id"], ["name"]),
    "customers": (["id", "tenant_id", "plan_id"], ["name"]),
    "orders": (["id", "tenant_id", "customer_id", "total"], ["note"]),
    "items": (["id", "order_id", "quantity"], ["label"]),
}


def script(*tenants):
    """Tenant 7's notes are all digits, and only tenant 8 has a total of 99."""
    sql = _TABLES
    for n in range(1, 25):
        if (tenant := 8 if n % 2 else 7) not in tenants:
            continue
        name, note = (
            (f"{MARKER} Traders {n}", f"{MARKER} note") if n % 2 else (f"Oslo Mills {n}", n)
        )
        total, buyer = 99 if n == 1 else n % 5 * 10, n * 7 % 24 + 1 - n % 4 // 2
        sql += f"""
            INSERT INTO customers VALUES ({n}, {tenant}, '{name}', {n % 3 or "NULL"});
            INSERT INTO orders VALUES ({n}, {tenant}, {buyer}, {total}, '{note}');
            INSERT INTO items VALUES ({n}, {n}, {n % 4}, '{name} crate');
        """
    return sql.strip()


class Queries:
    """Each source has the columns `n`, a number, and `s`, a text, or is a table."""

    def __init__(self, seed, dialect, namespace):
        self._chance, self._dialect, self._namespace = Random(seed), dialect, namespace
        self._aliases = 0

    def query(self, depth=2, ctes=()):
        form = self._chance.random()
        if depth and form < 0.2:
            name = self._chance.choice([n for n in ("orders", "items", "cte") if n not in ctes])
            # On SQLite a CTE sees itself, so its body names tables with their namespace.
            body = self.query(0, ctes=(f"not {name}",))
            return f"WITH {name} AS ({body}) {self._select(depth - 1, (*ctes, name))}"
        if depth and form < 0.4:
            operator = self._chance.choice(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])
            return f"{self._select(depth - 1, ctes)} {operator} {self._select(depth - 1, ctes)}"
        return self._select(depth, ctes)

    def _select(self, depth, ctes, outer=()):
        pick = self._chance.choice
        sql, numbers, texts = self._source(depth, ctes)
        for _ in range(pick([0, 0, 1, 1, 2])):
            if depth and self._dialect in ("postgresql", "duckdb") and self._chance.random() < 0.15:
                alias, inner = self._alias(), self._select(0, ctes, numbers)
                sql, more = f"{sql} CROSS JOIN LATERAL ({inner}) {alias}", [f"{alias}.n"]
            else:
                joined, more, more_texts = self._source(depth and depth - 1, ctes)
                kind = pick(["JOIN", "LEFT JOIN", "RIGHT JOIN"])
                sql, texts = (
                    f"{sql} {kind} {joined} ON {pick(numbers)} = {pick(more)}",
                    texts + more_texts,
                )
            numbers = numbers + more
        tests = [f"{pick(numbers)} {pick(['<', '>', '=', '<>'])} {pick([2, 7, 8, 20, 99])}"]
        tests += [f"{pick(texts)} LIKE '%{pick('aZ1')}%'", f"{pick(numbers)} IS NULL", "1 = 1"]
        if depth:
            inner = self._select(0, ctes)
            tests += [f"{pick(numbers)} IN (SELECT n FROM ({inner}) {self._alias()})"] * 2
            tests += [f"{pick(['', 'NOT '])}EXISTS ({self._select(0, ctes, numbers)})"] * 2
        where = pick([" AND ", " OR "]).join(self._chance.sample(tests, pick([1, 2])))
        where = f"({where}) AND {pick(numbers)} = {pick(outer)}" if outer else where
        n, s = pick(numbers), pick(texts)
        outputs, tail = pick(
            [
                (f"{n} AS n, {s} AS s", ""),
                (f"DISTINCT {n} AS n, {s} AS s", ""),
                (f"COUNT(*) AS n, {s} AS s", f" GROUP BY {s}"),
                (f"MAX({n}) AS n, MIN({s}) AS s", ""),
                (f"COUNT(*) OVER (PARTITION BY {n}) AS n, {s} AS s", ""),
            ]
        )
        return f"SELECT {outputs} FROM {sql} WHERE {where}{tail}"

    def _source(self, depth, ctes):
        alias, form = self._alias(), self._chance.random()
        usable = [name for name in ctes if " " not in name]
        if (depth and form < 0.25) or (usable and form < 0.6):
            source = self._chance.choice(usable) if usable else f"({self._select(depth - 1, ctes)})"
            return f"{source} {alias}", [f"{alias}.n"], [f"{alias}.s"]
        table = self._chance.choice(list(_COLUMNS))
        mark = "`" if self._dialect == "mysql" else '"'
        spellings = [
            f"{self._namespace}.{table}",
            f"{self._namespace} /* x */ . {mark}{table}{mark}",
        ]
        if table not in ctes and f"not {table}" not in ctes:
            spellings += [table, table if self._dialect == "mysql" else table.upper()]
        numbers, texts = ([f"{alias}.{name}" for name in names] for names in _COLUMNS[table])
        return f"{self._chance.choice(spellings)} {alias}", numbers, texts

    def _alias(self):
        self._aliases += 1
        return f"t{self._aliases}"
