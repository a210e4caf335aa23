-- An invented bookshop.
BEGIN;

CREATE TABLE genres (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL
);
INSERT INTO genres VALUES (1, 'Science'), (2, 'Travel'), (3, 'Cooking'), (4, 'Fiction');

CREATE TABLE books (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    genre_id INTEGER NOT NULL REFERENCES genres (id),
    year INTEGER NOT NULL,
    price REAL NOT NULL
);
INSERT INTO books VALUES
    (1, 'Dust Storms for Beginners', 1, 2019, 24.50),
    (2, 'An Atlas of Olympus Mons', 2, 2022, 68.00),
    (3, 'Ninety Ways with a Potato', 3, 2015, 18.90),
    (4, 'The Second Moon Is Late', 4, 2021, 12.99),
    (5, 'Ice Under the Regolith', 1, 2023, 41.00),
    (6, 'Walking the Valles Marineris', 2, 2020, 29.95),
    (7, 'Bread at Low Pressure', 3, 2024, 33.00),
    (8, 'Letters from the Airlock', 4, 2018, 9.50),
    (9, 'Orbits Without Tears', 1, 2017, 36.75),
    (10, 'A Blue Sunset', 4, 2024, 15.25);

CREATE TABLE shops (
    id INTEGER PRIMARY KEY,
    city TEXT NOT NULL,
    country TEXT NOT NULL
);
INSERT INTO shops VALUES
    (1, 'Lisbon', 'Portugal'), (2, 'Porto', 'Portugal'), (3, 'Kraków', 'Poland'),
    (4, 'Osaka', 'Japan'), (5, 'Nairobi', 'Kenya');

CREATE TABLE sales (
    id INTEGER PRIMARY KEY,
    book_id INTEGER NOT NULL REFERENCES books (id),
    shop_id INTEGER NOT NULL REFERENCES shops (id),
    sold_on DATE NOT NULL,
    copies INTEGER NOT NULL
);
WITH RECURSIVE sale (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM sale WHERE n < 240)
INSERT INTO sales
SELECT n, 1 + n * n % 23 % 10, 1 + n * 7 % 13 % 5, date('2025-01-01', (n * 3 / 2) || ' days'), 1 + n % 7 % 4
FROM sale;

COMMIT;
