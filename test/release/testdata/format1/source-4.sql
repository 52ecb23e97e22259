-- Between the first and the second run after the upgrade.
UPDATE base.orders SET amount = 999 WHERE order_id = 3;
DELETE FROM base.orders WHERE order_id = 7;
INSERT INTO base.orders VALUES (21, 'SE', 210);
DELETE FROM base.lines WHERE ctid = (SELECT max(ctid) FROM base.lines WHERE line_id = 5);
UPDATE base.events SET state = 'done', updated_at = '2020-01-01 12:00Z' WHERE event_id = 2;
UPDATE base.prices SET cents = 102 WHERE product_id = 1;
DELETE FROM base.prices WHERE product_id = 4;
UPDATE base.things SET name = 'renamed' WHERE id = 1;
UPDATE kinds SET flag = true WHERE id = 3;
