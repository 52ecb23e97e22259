-- The source at the release's first run.
CREATE SCHEMA base;
CREATE TABLE base.orders AS
  SELECT n AS order_id, (ARRAY['DE', 'FR', 'NO', 'US'])[n % 4 + 1] AS country, (n * 10)::numeric(10,2) AS amount FROM generate_series(1, 20) n;
CREATE TABLE base.lines AS SELECT n AS line_id, 'item ' || n % 2 AS item FROM generate_series(1, 5) n;
CREATE TABLE base.events AS SELECT n AS event_id, 'new' AS state, timestamptz '2020-01-01Z' + n * interval '1 hour' AS updated_at FROM generate_series(1, 10) n;
CREATE TABLE base.prices AS SELECT n AS product_id, n * 100 AS cents FROM generate_series(1, 5) n;
CREATE TABLE base.things AS SELECT n AS id, 'name ' || n AS name, n * 2 AS size FROM generate_series(1, 3) n;

CREATE VIEW orders AS TABLE base.orders;
CREATE VIEW lines AS TABLE base.lines;
CREATE VIEW events AS TABLE base.events;
CREATE VIEW prices AS TABLE base.prices;
CREATE VIEW regions AS TABLE base.things;
CREATE VIEW staff AS TABLE base.things;
CREATE VIEW adding AS TABLE base.things;
CREATE VIEW dropping AS TABLE base.things;
CREATE VIEW rebuilding AS TABLE base.things;
CREATE VIEW rebuilt AS TABLE base.things;

CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TABLE kinds (
  id int PRIMARY KEY, flag boolean, small smallint, big bigint, single real, wide double precision, exact numeric(20,4), unbounded numeric,
  words text, "Mixed Case" varchar(10), padded char(4), bytes bytea, day date, clock time, wall timestamp, instant timestamptz, span interval,
  token uuid, doc json, tree jsonb, numbers int[], address inet, mood mood
);
INSERT INTO kinds VALUES
  (1, true, -32768, 9223372036854775807, 1.5, 0.1, 1234567890123456.7891, 12.5, E'it''s "Größe"\n\\', 'Oak', 'ab', '\x00ff27', '2020-02-29', '23:59:59.999999',
   '1999-12-31 23:59:59.5', '2020-06-01 12:00:00+02', '1 year 2 days 3 seconds', '00112233-4455-6677-8899-aabbccddeeff', '{"b": 1, "a": [null]}', '{"b": 1.50}',
   '{1,NULL,3}', '192.0.2.1/24', 'busy'),
  (2, false, 0, 0, 'NaN', '-Infinity', 0, 0, '', '', '', '', '0001-01-01', '00:00', '1970-01-01', '1970-01-01Z', '0', '00000000-0000-0000-0000-000000000000',
   '[]', '{}', '{}', '::1', 'calm');
INSERT INTO kinds (id) VALUES (3);
