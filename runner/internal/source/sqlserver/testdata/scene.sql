CREATE SCHEMA scene;
CREATE TABLE scene.parts (
  id int PRIMARY KEY, code nvarchar(10) COLLATE Latin1_General_CI_AI NOT NULL, bin int NOT NULL, slot int NOT NULL, note nvarchar(10) UNIQUE,
  UNIQUE (bin, slot));
INSERT INTO scene.parts VALUES (1, 'elm', 1, 1, NULL), (2, 'ELM', 1, 2, 'a'), (3, 'elm ', 2, 1, 'b'), (4, N'élm', 2, 2, 'c');
SELECT * INTO scene.stock_rows FROM scene.parts;
CREATE VIEW scene.stock AS SELECT * FROM scene.stock_rows;
CREATE TABLE scene.moments (id int, bin int, n int, on_day date, at_time datetime, at_instant datetimeoffset(3));
INSERT INTO scene.moments VALUES
  (1, 1, -6, '2025-03-29', '2025-03-30T02:29:59.997', '2025-03-30T11:29:59.999+09:00'),
  (2, 1, -5, '2025-03-30', '2025-03-30T02:30:00', '2025-03-30T11:30:00+09:00'),
  (3, 2, -4, '2025-03-31', '2025-03-30T02:30:00.003', '2025-03-30T11:30:00.001+09:00'),
  (4, 2, NULL, NULL, NULL, NULL);
CREATE VIEW scene.[Odd.Name ]]`'%s?:1] AS SELECT 7 AS [Odd.Name ]]`'%s?:1];
CREATE VIEW scene.secret AS SELECT * FROM scene.parts;
CREATE TABLE scene.gone (n int, m int);
CREATE VIEW scene.broken AS SELECT n FROM scene.gone;
CREATE VIEW scene.failing AS SELECT id, 1 / (4 - id) AS n FROM scene.parts;
SELECT a.id AS n INTO scene.many FROM scene.parts a, scene.parts b, scene.parts c, scene.parts d, scene.parts e;
CREATE VIEW scene.endless AS SELECT a.n + b.n + c.n + d.n AS n FROM scene.many a, scene.many b, scene.many c, scene.many d;
CREATE VIEW scene.slow AS SELECT MAX(n) AS n FROM scene.endless;
CREATE VIEW scene.totals WITH SCHEMABINDING AS SELECT bin, COUNT_BIG(*) AS n FROM scene.parts GROUP BY bin;
CREATE UNIQUE CLUSTERED INDEX by_bin ON scene.totals (bin);
CREATE VIEW scene.notes WITH SCHEMABINDING AS SELECT note FROM scene.parts;
CREATE UNIQUE CLUSTERED INDEX by_note ON scene.notes (note);
CREATE USER reader FOR LOGIN LOGIN_HERE;
GRANT SELECT ON scene.parts TO reader;
GRANT SELECT, VIEW DEFINITION ON scene.stock TO reader;
GRANT SELECT ON scene.[Odd.Name ]]`'%s?:1] TO reader;
GRANT SELECT ON scene.moments TO reader;
GRANT SELECT ON scene.broken TO reader;
GRANT SELECT ON scene.failing TO reader;
GRANT SELECT ON scene.endless TO reader;
GRANT SELECT ON scene.slow TO reader;
GRANT SELECT ON scene.totals TO reader;
GRANT SELECT ON scene.notes TO reader;
ALTER TABLE scene.gone DROP COLUMN n;
