-- Before its second run, of every task.
UPDATE base.orders SET amount = 11 WHERE order_id = 1;
INSERT INTO base.lines VALUES (5, 'item 1');
UPDATE base.events SET state = 'done', updated_at = '2020-01-01 11:00Z' WHERE event_id = 1;
UPDATE base.prices SET cents = 101 WHERE product_id = 1;
DELETE FROM base.prices WHERE product_id = 5;
DROP VIEW staff;
CREATE VIEW staff AS SELECT id, name FROM base.things;
