SELECT 1;

SELECT 1 FROM [scene].[moments] WHERE 1 = 0 AND (bin = 1);

SELECT 1 FROM [scene].[moments] WHERE 1 = 0 AND (bin = 9);

SELECT 1 FROM [scene].[stock] WHERE 1 = 0 AND (code = ');--?');

SELECT 1 FROM [scene].[stock] WHERE 1 = 0 AND (nothing = 1);

SELECT 1 FROM [scene].[stock] WHERE 1 = 0 AND (slot = 1);

SELECT @@SPID;

SELECT CASE WHEN o.type = 'U' THEN 'table'
  WHEN EXISTS (SELECT 1 FROM sys.indexes i WHERE i.object_id = o.object_id AND i.index_id = 1 AND i.is_disabled = 0) THEN 'indexed view'
  ELSE 'view' END, d.name, d.snapshot_isolation_state, d.is_read_committed_snapshot_on
FROM sys.objects o CROSS JOIN sys.databases d WHERE o.object_id = OBJECT_ID(@p1) AND d.name = DB_NAME();

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [Odd.Name ]]`'%s?:1] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[Odd.Name ]]`'%s?:1] GROUP BY [Odd.Name ]]`'%s?:1]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [bin] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY [bin]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [bin] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] WHERE (slot = 1) GROUP BY [bin]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [bin] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[totals] WITH (NOEXPAND) GROUP BY [bin]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [code] IS NULL OR [bin] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY CONVERT(varbinary(max), [code]), DATALENGTH([code]), [bin]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [code] IS NULL OR [bin] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] WHERE (code = ');--?') GROUP BY CONVERT(varbinary(max), [code]), DATALENGTH([code]), [bin]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [code] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY CONVERT(varbinary(max), [code]), DATALENGTH([code])) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [id] IS NULL OR [note] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY [id], CONVERT(varbinary(max), [note]), DATALENGTH([note])) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [id] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY [id]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [n] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[secret] GROUP BY [n]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [n] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[slow] GROUP BY [n]) vs_keys;

SELECT COALESCE(SUM(vs_rows), 0), COUNT_BIG(*), COALESCE(SUM(vs_rows * vs_null), 0) FROM (SELECT COUNT_BIG(*) AS vs_rows, MAX(CASE WHEN [note] IS NULL THEN 1 ELSE 0 END) AS vs_null FROM [scene].[stock] GROUP BY CONVERT(varbinary(max), [note]), DATALENGTH([note])) vs_keys;

SELECT CONVERT(nvarchar(36), group_database_id), last_commit_lsn, is_primary_replica,
  CASE WHEN is_suspended = 1 OR synchronization_state = 0 THEN 1 ELSE 0 END,
  CASE WHEN redo_queue_size > 0 THEN DATEDIFF(minute, last_redone_time, last_received_time) END, redo_queue_size / NULLIF(redo_rate, 0) / 60
FROM sys.dm_database_replica_states WHERE is_local = 1 AND database_id = DB_ID();

SELECT CONVERT(nvarchar(36), group_database_id), last_commit_lsn, is_primary_replica,
  CASE WHEN is_suspended = 1 OR synchronization_state = 0 THEN 1 ELSE 0 END,
  CASE WHEN redo_queue_size > 0 THEN DATEDIFF(minute, last_redone_time, last_received_time) END, redo_queue_size / NULLIF(redo_rate, 0) / 60
FROM sys.dm_hadr_database_replica_states WHERE is_local = 1 AND database_id = DB_ID();

SELECT COUNT(*) FROM sys.dm_os_waiting_tasks w
JOIN sys.dm_exec_sessions b ON b.session_id = w.blocking_session_id
JOIN sys.dm_exec_sessions h ON h.host_name = b.host_name AND h.host_process_id = b.host_process_id AND h.login_name = b.login_name
WHERE h.session_id = @p1 AND w.wait_type LIKE 'LCK%' AND w.session_id <> w.blocking_session_id;

SELECT MIN([n]), MAX([n]) FROM [scene].[moments];

SELECT MIN([n]), MAX([n]) FROM [scene].[moments] WHERE ([n] < -4);

SELECT MIN([n]), MAX([n]) FROM [scene].[moments] WHERE (bin = 1);

SELECT MIN([n]), MAX([n]) FROM [scene].[moments] WHERE (bin = 9);

SELECT OBJECT_DEFINITION(OBJECT_ID(@p1)), HAS_PERMS_BY_NAME(N'sys.sql_expression_dependencies', N'OBJECT', N'SELECT');

SELECT SUSER_SNAME(), USER_NAME(), DB_NAME(),
  CASE WHEN CONVERT(int, SERVERPROPERTY('EngineEdition')) = 5 THEN 1 ELSE 0 END,
  (SELECT COUNT(d.replica_id) FROM sys.databases d WHERE d.name = DB_NAME()),
  CASE WHEN CONVERT(nvarchar(128), DATABASEPROPERTYEX(DB_NAME(), 'Updateability')) = N'READ_ONLY' THEN 1 ELSE 0 END;

SELECT [Odd.Name ]]`'%s?:1] FROM [scene].[Odd.Name ]]`'%s?:1];

SELECT [bin], [n] FROM [scene].[totals] WITH (NOEXPAND);

SELECT [id] FROM [scene].[moments] WHERE ([at_instant] < CAST('2025-03-29T02:30:00+00:00' AS datetimeoffset) OR [at_instant] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_instant] >= CAST('0001-01-01T00:00:00+00:00' AS datetimeoffset) OR [at_instant] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_instant] >= CAST('2025-03-29T02:30:00+00:00' AS datetimeoffset) AND [at_instant] < CAST('2025-03-30T02:30:00+00:00' AS datetimeoffset));

SELECT [id] FROM [scene].[moments] WHERE ([at_instant] >= CAST('2025-03-30T02:30:00+00:00' AS datetimeoffset) OR [at_instant] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_instant] >= CAST('2025-03-30T02:30:00+00:00' AS datetimeoffset));

SELECT [id] FROM [scene].[moments] WHERE ([at_time] < CAST('2025-03-30T02:30:00' AS datetime2) OR [at_time] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_time] >= CAST('0001-01-01T00:00:00' AS datetime2) OR [at_time] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_time] >= CAST('2025-03-30T02:30:00' AS datetime2) AND [at_time] < CAST('2025-03-31T02:30:00' AS datetime2));

SELECT [id] FROM [scene].[moments] WHERE ([at_time] >= CAST('2025-03-30T02:30:00' AS datetime2) OR [at_time] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([at_time] >= CAST('2025-03-31T02:30:00' AS datetime2));

SELECT [id] FROM [scene].[moments] WHERE ([n] < -5 OR [n] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([n] >= -4);

SELECT [id] FROM [scene].[moments] WHERE ([n] >= -5 AND [n] < -4);

SELECT [id] FROM [scene].[moments] WHERE ([n] >= -5 OR [n] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([on_day] < CAST('2025-03-30' AS date) OR [on_day] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([on_day] >= CAST('0001-01-01' AS date) OR [on_day] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([on_day] >= CAST('2025-03-30' AS date) AND [on_day] < CAST('2025-03-31' AS date));

SELECT [id] FROM [scene].[moments] WHERE ([on_day] >= CAST('2025-03-30' AS date) OR [on_day] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE ([on_day] >= CAST('2025-03-31' AS date));

SELECT [id] FROM [scene].[moments] WHERE (bin = 1) AND ([at_instant] >= CAST('2025-03-30T02:30:00+00:00' AS datetimeoffset) OR [at_instant] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE (bin = 1) AND ([at_time] >= CAST('2025-03-30T02:30:00' AS datetime2) OR [at_time] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE (bin = 1) AND ([n] >= -5 OR [n] IS NULL);

SELECT [id] FROM [scene].[moments] WHERE (bin = 1) AND ([on_day] >= CAST('2025-03-30' AS date) OR [on_day] IS NULL);

SELECT [id], CASE
  WHEN SQL_VARIANT_PROPERTY([v], 'BaseType') IN ('float', 'real') THEN CONVERT(nvarchar(max), CONVERT(float, [v]), 3)
  WHEN SQL_VARIANT_PROPERTY([v], 'BaseType') IN ('money', 'smallmoney') THEN CONVERT(nvarchar(max), CONVERT(money, [v]), 2)
  WHEN SQL_VARIANT_PROPERTY([v], 'BaseType') IN ('binary', 'varbinary') THEN CONVERT(nvarchar(max), CONVERT(varbinary(8000), [v]), 1)
  ELSE CONVERT(nvarchar(max), [v], 121) END FROM [scene].[values_23];

SELECT [id], CASE WHEN [v].STSrid = 0 THEN N'' ELSE N'SRID=' + CONVERT(nvarchar(11), [v].STSrid) + N';' END + [v].AsTextZM() FROM [scene].[values_21];

SELECT [id], CASE WHEN [v].STSrid = 0 THEN N'' ELSE N'SRID=' + CONVERT(nvarchar(11), [v].STSrid) + N';' END + [v].AsTextZM() FROM [scene].[values_22];

SELECT [id], CONVERT(nvarchar(10), [v]) FROM [scene].[values_12];

SELECT [id], CONVERT(nvarchar(4), [v]) FROM [scene].[values_11];

SELECT [id], CONVERT(nvarchar(max), [v]) FROM [scene].[values_13];

SELECT [id], CONVERT(nvarchar(max), [v]) FROM [scene].[values_16];

SELECT [id], CONVERT(nvarchar(max), [v]) FROM [scene].[values_17];

SELECT [id], CONVERT(nvarchar(max), [v]) FROM [scene].[values_18];

SELECT [id], CONVERT(varbinary(max), [v]) FROM [scene].[values_26];

SELECT [id], [code], [bin], [slot], [note] FROM [scene].[parts];

SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock];

SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE (code = ');--?');

SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE (slot = 1);

SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE 1 = 0;

SELECT [id], [v] FROM [scene].[values_0];

SELECT [id], [v] FROM [scene].[values_10];

SELECT [id], [v] FROM [scene].[values_14];

SELECT [id], [v] FROM [scene].[values_15];

SELECT [id], [v] FROM [scene].[values_19];

SELECT [id], [v] FROM [scene].[values_1];

SELECT [id], [v] FROM [scene].[values_24];

SELECT [id], [v] FROM [scene].[values_25];

SELECT [id], [v] FROM [scene].[values_27];

SELECT [id], [v] FROM [scene].[values_28];

SELECT [id], [v] FROM [scene].[values_29];

SELECT [id], [v] FROM [scene].[values_2];

SELECT [id], [v] FROM [scene].[values_30];

SELECT [id], [v] FROM [scene].[values_31];

SELECT [id], [v] FROM [scene].[values_32];

SELECT [id], [v] FROM [scene].[values_3];

SELECT [id], [v] FROM [scene].[values_4];

SELECT [id], [v] FROM [scene].[values_5];

SELECT [id], [v] FROM [scene].[values_6];

SELECT [id], [v] FROM [scene].[values_7];

SELECT [id], [v] FROM [scene].[values_8];

SELECT [id], [v] FROM [scene].[values_9];

SELECT [id], [v].ToString() FROM [scene].[values_20];

SELECT [n] FROM [scene].[endless];

SELECT [n] FROM [scene].[failing];

SELECT [n] FROM [scene].[slow];

SELECT c.name FROM sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + @p1, NULL, 0) r
JOIN sys.columns c ON c.object_id = OBJECT_ID(@p1) AND c.column_id = r.column_ordinal
WHERE c.system_type_id <> r.system_type_id ORDER BY c.column_id;

SELECT i.index_id, c.name, c.is_nullable FROM sys.indexes i
JOIN sys.objects o ON o.object_id = i.object_id
JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE i.object_id = OBJECT_ID(@p1) AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
  AND (o.type = 'U' OR i.index_id = 1)
ORDER BY i.is_primary_key DESC, i.index_id, k.key_ordinal;

SELECT name, CASE WHEN system_type_id = 240 THEN user_type_name ELSE system_type_name END,
  max_length, [precision], scale, error_number, error_message
FROM sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + @p1, NULL, 0) ORDER BY column_ordinal;

SELECT s.name, o.name, CASE WHEN o.type = 'U' THEN 'table'
  WHEN EXISTS (SELECT 1 FROM sys.indexes i WHERE i.object_id = o.object_id AND i.index_id = 1 AND i.is_disabled = 0) THEN 'indexed view'
  ELSE 'view' END,
  CASE WHEN s.name IN (SCHEMA_NAME(), 'dbo') THEN 1 ELSE 0 END, o.is_ms_shipped
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')
ORDER BY CASE WHEN s.name = SCHEMA_NAME() THEN 0 ELSE 1 END, s.name, o.name;

SELECT s.name, v.name, m.definition FROM sys.views v
JOIN sys.schemas s ON s.schema_id = v.schema_id
JOIN sys.sql_modules m ON m.object_id = v.object_id
WHERE m.definition IS NOT NULL AND v.object_id IN (SELECT d.referenced_id FROM sys.sql_expression_dependencies d
  WHERE d.referencing_id = OBJECT_ID(@p1) AND d.referenced_class = 1)
ORDER BY s.name, v.name;

SET DATEFIRST 1;

SET DATEFORMAT dmy;

SET LANGUAGE N'Fran''çais';

SET TEXTSIZE 2147483647; SET ROWCOUNT 0; SET NUMERIC_ROUNDABORT, XACT_ABORT OFF;
SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

WITH [Odd.Name ]]`'%s?:1] AS (SELECT [Odd.Name ]]`'%s?:1] FROM [scene].[Odd.Name ]]`'%s?:1]) SELECT (SELECT COUNT(*) FROM scene.stock);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE (slot = 1)) SELECT (SELECT COUNT(*) FROM scene.stock);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE (slot = 1)) SELECT (SELECT COUNT(*) FROM stock);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock] WHERE (slot = 1)), few AS (SELECT * FROM stock) SELECT (SELECT COUNT(*) FROM few);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT COUNT(*) FROM stock);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT code FROM stock WHERE id = 4);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT id FROM stock);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT note FROM stock WHERE id = 1);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT note FROM stock WHERE id = 9);

WITH [stock] AS (SELECT [id], [code], [bin], [slot], [note] FROM [scene].[stock]) SELECT (SELECT nothing FROM stock);
