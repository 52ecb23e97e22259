package snowflaketest

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	statementSelect = 4096
	statementDML    = 12288
	// rowsPerMB is small, so that ordinary tests get results in several chunks.
	rowsPerMB = 3000 / 16
)

type result struct {
	columns []resultColumn
	rows    [][]*string
}

// resultColumn has DuckDB's type.
type resultColumn struct{ name, kind string }

func texts(names ...string) (empty result) {
	for _, name := range names {
		empty.columns = append(empty.columns, resultColumn{name, "VARCHAR"})
	}
	return empty
}

func status() (map[string]any, error) {
	return map[string]any{
		"statementTypeId": statementSelect, "queryResultFormat": "json", "total": 1, "returned": 1,
		"rowtype": rowType(texts("status").columns), "rowset": [][]string{{"Statement executed successfully."}},
	}, nil
}

// wire has, for DuckDB's types, Snowflake's and how a value is sent.
var wire = map[string][2]string{
	"VARCHAR": {"text", "%s"}, "JSON": {"variant", "%s"}, "BOOLEAN": {"boolean", "%s::INTEGER"}, "DOUBLE": {"real", "%s"},
	"BLOB": {"binary", "hex(%s)"}, "DATE": {"date", "(%s - DATE '1970-01-01')"}, "TIME": {"time", seconds},
	"TIMESTAMP": {"timestamp_ntz", seconds}, "TIMESTAMP WITH TIME ZONE": {"timestamp_ltz", seconds},
}

// seconds is a time as the driver reads it: it adds the fraction to the whole seconds, even before 1970.
const seconds = "(floor(epoch_us(%[1]s) * 0.000001) || '.' || lpad(((epoch_us(%[1]s) %% 1000000 + 1000000) %% 1000000)::VARCHAR, 6, '0'))"

func wireOf(kind string) (snowflakeType, pattern string) {
	if form, ok := wire[kind]; ok {
		return form[0], form[1]
	}
	return "fixed", "%s"
}

func rowType(columns []resultColumn) (all []map[string]any) {
	for _, column := range columns {
		kind, _ := wireOf(column.kind)
		precision, scale := 38, 0
		_, _ = fmt.Sscanf(column.kind, "DECIMAL(%d,%d)", &precision, &scale) // Any other type keeps those.
		all = append(all, map[string]any{"name": column.name, "type": kind, "precision": precision, "scale": scale, "nullable": true})
	}
	return all
}

// fetch returns a query's rows, for values that are text or can be scanned as text.
func fetch(ctx context.Context, conn *sql.Conn, query string) (found result, err error) {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, into := make([]*string, len(names)), make([]any, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		found.rows, err = append(found.rows, row), rows.Scan(into...)
	}
	return found, errors.Join(err, rows.Err())
}

// fetchTyped returns a query's rows as Snowflake sends them in JSON.
func fetchTyped(ctx context.Context, conn *sql.Conn, query string) (result, error) {
	described, err := fetch(ctx, conn, "SELECT column_name, column_type FROM (DESCRIBE "+query+")")
	if err != nil {
		return result{}, err
	}
	var columns []resultColumn
	var values []string
	for i, row := range described.rows {
		_, pattern := wireOf(*row[1])
		columns, values = append(columns, resultColumn{*row[0], *row[1]}), append(values, fmt.Sprintf(pattern, fmt.Sprint("#", i+1))+"::VARCHAR")
	}
	found, err := fetch(ctx, conn, "SELECT "+strings.Join(values, ", ")+" FROM ("+query+")")
	found.columns = columns
	return found, err
}

// chunked returns a result's reply less its first rows, and those rows. The others are to be fetched in chunks.
func (c *call) chunked(found result, format string, encode func([][]*string) []byte) (data map[string]any, first [][]*string) {
	if most := c.login.number("ROWS_PER_RESULTSET"); most > 0 {
		found.rows = found.rows[:min(len(found.rows), most)]
	}
	chunkRows := rowsPerMB * c.login.number("CLIENT_RESULT_CHUNK_SIZE")
	first = found.rows[:min(len(found.rows), chunkRows)]
	var chunks []map[string]any
	for rows := range slices.Chunk(found.rows[len(first):], chunkRows) {
		id := rand.Text()
		c.chunks[id] = encode(rows)
		chunks = append(chunks, map[string]any{"url": c.URL + "/chunks/" + id, "rowCount": len(rows)})
	}
	return map[string]any{
		"statementTypeId": statementSelect, "queryResultFormat": format, "rowtype": rowType(found.columns),
		"total": len(found.rows), "returned": len(found.rows), "chunks": chunks,
	}, first
}

func (c *call) encode(found result) map[string]any {
	data, first := c.chunked(found, "json", func(rows [][]*string) []byte {
		text, _ := json.Marshal(rows) // Strings always encode.
		return text[1 : len(text)-1]
	})
	data["rowset"] = append([][]*string{}, first...)
	return data
}

// readHashes answers in Arrow.
func (c *call) readHashes([]string) (map[string]any, error) {
	found, err := c.fetch(c.SQL)
	encode := func(rows [][]*string) []byte {
		fields := arrow.NewSchema([]arrow.Field{{Name: "_VS_HASH", Type: arrow.BinaryTypes.Binary, Nullable: true}}, nil)
		record := array.NewRecordBuilder(memory.DefaultAllocator, fields)
		for _, row := range rows {
			if row[0] == nil {
				record.Field(0).AppendNull()
				continue
			}
			value, decodeErr := hex.DecodeString(*row[0])
			record.Field(0).(*array.BinaryBuilder).Append(value)
			err = errors.Join(err, decodeErr)
		}
		var stream bytes.Buffer
		writer := ipc.NewWriter(&stream, ipc.WithSchema(fields))
		err = errors.Join(err, writer.Write(record.NewRecordBatch()), writer.Close())
		return stream.Bytes()
	}
	data, first := c.chunked(found, "arrow", encode)
	data["rowsetbase64"] = base64.StdEncoding.EncodeToString(encode(first))
	return data, err
}
