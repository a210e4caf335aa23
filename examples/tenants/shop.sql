CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL NOT NULL);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    tenant_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    city TEXT NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    tenant_id INTEGER NOT NULL,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL
);

INSERT INTO products VALUES (1, 'Espresso beans', 18.0), (2, 'Green tea', 7.5), (3, 'Cocoa', 9.0);
INSERT INTO customers VALUES
    (1, 1, 'Harbour Cafe', 'Oslo'),
    (2, 1, 'Glacier Hotel', 'Bergen'),
    (3, 2, 'Olive Bistro', 'Seville'),
    (4, 2, 'Lemon Bakery', 'Naples'),
    (5, 2, 'Terrace Bar', 'Porto');
INSERT INTO orders VALUES
    (1, 1, 1, 1, 12), (2, 1, 1, 3, 4), (3, 1, 2, 2, 30),
    (4, 2, 3, 1, 6), (5, 2, 4, 3, 25), (6, 2, 4, 1, 2), (7, 2, 5, 2, 8), (8, 2, 5, 1, 10);
