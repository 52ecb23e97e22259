-- Views of other shapes than that of postgres.sql.

-- Columns of five types in turn, with from two values to one for each row. The first is id.
CREATE PROCEDURE add_wide(name text, width integer, height integer) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE %I AS SELECT n AS id, %s FROM generate_series(1, %s) AS n', name || '_rows', (
    SELECT string_agg(format(CASE c % 5
      WHEN 0 THEN '%s' WHEN 1 THEN '(%s)::smallint' WHEN 2 THEN 'date ''2020-01-01'' + %s' WHEN 3 THEN '(%s)::real' ELSE 'to_hex(%s)' END,
      format('(hashint4(n * 1009 + %s) & 2147483647) %% %s', c, (ARRAY[2, 7, 30, 200, 1000, 5000, 30000])[c % 7 + 1])) || ' AS c' || c, ', ')
    FROM generate_series(2, width) AS c), height);
  EXECUTE format('CREATE VIEW %I AS SELECT * FROM %I', name, name || '_rows');
END
$$;

-- Each row has a body of so many megabytes, which starts with its id.
CREATE PROCEDURE add_documents(height integer, megabytes integer) LANGUAGE plpgsql AS $$
BEGIN
  CREATE TABLE documents_rows (id integer, c2 integer, body text);
  ALTER TABLE documents_rows ALTER body SET STORAGE EXTERNAL;
  INSERT INTO documents_rows
  SELECT n, 0, n || noise
  FROM generate_series(1, height) AS n, (SELECT string_agg(md5(part::text), '') AS noise FROM generate_series(1, megabytes * 31250) AS part) AS made;
  CREATE VIEW documents AS SELECT * FROM documents_rows;
END
$$;
