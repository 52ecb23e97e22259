-- Before its last runs. Those of orders and prices leave changes that the models have yet to read.
UPDATE base.orders SET country = 'DE' WHERE order_id = 2;
UPDATE base.prices SET cents = 202 WHERE product_id = 2;
DROP VIEW adding, dropping, rebuilding, rebuilt;
CREATE VIEW adding AS SELECT *, 'new' AS extra FROM base.things;
CREATE VIEW dropping AS SELECT id, name FROM base.things;
CREATE VIEW rebuilding AS SELECT id, name, size::text FROM base.things;
CREATE VIEW rebuilt AS SELECT id, name, size::text FROM base.things;
