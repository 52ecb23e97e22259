-- The source of the samples.
-- A small shop with made-up rows.
CREATE TABLE customers (
  customer_id integer PRIMARY KEY, name text NOT NULL, country text NOT NULL, tax_number text,
  created_at timestamptz NOT NULL
);
INSERT INTO customers
SELECT n, 'Customer ' || n, (ARRAY['DE', 'FR', 'NL', 'PT'])[n % 4 + 1], 'TX' || 7000 + n,
       timestamptz '2025-01-01 09:00Z' + n * interval '7 hours'
FROM generate_series(1, 200) AS n;

CREATE TABLE orders (
  order_id integer PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers,
  ordered_on date NOT NULL, status text NOT NULL, amount numeric(10, 2) NOT NULL
);
INSERT INTO orders
SELECT n, n % 200 + 1, date '2025-04-01' + n / 9, CASE WHEN n % 5 = 0 THEN 'delivered' ELSE 'open' END, 10 + n * 37 % 4900 * 0.1
FROM generate_series(1, 1500) AS n;

-- One parcel per order, for now.
CREATE TABLE shipments (shipment_id serial PRIMARY KEY, order_id integer NOT NULL REFERENCES orders ON DELETE CASCADE, carrier text NOT NULL);
INSERT INTO shipments (order_id, carrier)
SELECT order_id, (ARRAY['post', 'courier', 'freight'])[order_id % 3 + 1] FROM orders ORDER BY order_id;

CREATE TABLE hits (page text NOT NULL, day date NOT NULL);
INSERT INTO hits SELECT '/product/' || n % 12, date '2025-09-01' + n % 7 FROM generate_series(1, 900) AS n;

CREATE SCHEMA reporting;

CREATE VIEW reporting.open_orders AS
SELECT o.order_id, c.name AS customer, o.ordered_on, o.amount, s.carrier
FROM orders o JOIN customers c USING (customer_id) JOIN shipments s USING (order_id)
WHERE o.status = 'open';

CREATE VIEW reporting.customer_scorecard AS
SELECT customer_id AS customerid, date_trunc('month', ordered_on::timestamp)::date AS ordermonth,
       count(*) AS orders, sum(amount)::numeric(12, 2) AS revenue
FROM orders GROUP BY 1, 2;

CREATE VIEW reporting.page_hits AS SELECT page, day FROM hits;

-- Two regions' order systems. Orders 91 to 100 have moved from the first to the second, which has deleted the last of them.
CREATE TABLE reporting.orders_eu (order_id integer PRIMARY KEY, country text, status text, amount numeric(10, 2), updated_at timestamptz, is_deleted boolean);
CREATE TABLE reporting.orders_us (LIKE reporting.orders_eu INCLUDING ALL);
INSERT INTO reporting.orders_eu
SELECT n, (ARRAY['DE', 'FR', 'NL', 'PT'])[n % 4 + 1], CASE WHEN n % 25 = 0 THEN 'returned' ELSE 'paid' END, n * 3, '2025-09-01Z', false
FROM generate_series(1, 100) AS n;
INSERT INTO reporting.orders_us SELECT n, 'US', 'paid', n * 3, '2025-09-02Z', n = 100 FROM generate_series(91, 150) AS n;

GRANT USAGE ON SCHEMA reporting TO reader;
GRANT SELECT ON ALL TABLES IN SCHEMA reporting TO reader;
GRANT SELECT ON orders TO reader;
GRANT SELECT (customer_id, name, country, created_at) ON customers TO reader;
ALTER TABLE orders ADD updated_at timestamptz;
UPDATE orders SET updated_at = timestamptz '2020-01-01Z' + order_id * interval '1 hour';
CREATE VIEW reporting.order_changes AS SELECT order_id, amount, updated_at FROM orders;
