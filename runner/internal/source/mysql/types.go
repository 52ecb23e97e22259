package mysql

import (
	"context"
	"database/sql"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// kinds are by the driver's type names. Any other type lands as its text.
var kinds = map[string]landing.Kind{
	"tinyint": landing.SmallInt, "unsigned tinyint": landing.SmallInt, "smallint": landing.SmallInt, "year": landing.SmallInt,
	"unsigned smallint": landing.Integer, "mediumint": landing.Integer, "unsigned mediumint": landing.Integer, "int": landing.Integer,
	"unsigned int": landing.BigInt, "bigint": landing.BigInt,
	"float": landing.Real, "double": landing.Double,
	"date": landing.Date, "time": landing.Time, "datetime": landing.Timestamp, "timestamp": landing.Instant,
	"binary": landing.Binary, "varbinary": landing.Binary,
	"tinyblob": landing.Binary, "blob": landing.Binary, "mediumblob": landing.Binary, "longblob": landing.Binary,
	"json": landing.JSON, "vector": landing.JSON,
}

var unsigned64 = landing.DecimalOf(20, 0)

// declaredColumns has what a result set does not show. It shows a login only the columns that it has rights on.
const declaredColumns = `
SELECT COLUMN_NAME, DATA_TYPE, NUMERIC_PRECISION, CHARACTER_OCTET_LENGTH, PRIVILEGES LIKE '%select%' AND EXTRA NOT LIKE '%INVISIBLE%'
FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`

type declared struct {
	typeName    string
	bits, bytes int
}

// describe takes the rows of declaredColumns.
func (d *dialect) describe(ctx context.Context, session *sqldb.Session, relation names.Relation, rows [][]string) ([]sqldb.Column, error) {
	catalog, granted := map[string]declared{}, []string{}
	for _, row := range rows {
		catalog[row[0]] = declared{typeName: row[1], bits: sqldb.Number(row[2]), bytes: sqldb.Number(row[3])}
		if row[4] == "1" {
			granted = append(granted, quote(row[0]))
		}
	}

	types, err := d.resultTypes(ctx, session, "*", relation)
	if hasCode(err, tableDenied, columnDenied) && len(granted) > 0 {
		types, err = d.resultTypes(ctx, session, strings.Join(granted, ", "), relation)
	}
	columns := make([]sqldb.Column, len(types))
	for i, result := range types {
		columns[i] = d.column(result, catalog[result.Name()])
	}
	return columns, err
}

func (d *dialect) resultTypes(ctx context.Context, session *sqldb.Session, columns string, relation names.Relation) (types []*sql.ColumnType, err error) {
	err = session.Stream(ctx, "SELECT "+columns+" FROM "+d.Traits().Qualify(relation)+" LIMIT 0", func(rows *sql.Rows) (err error) {
		types, err = rows.ColumnTypes()
		rows.Next() // An error may follow the columns.
		return err
	})
	return types, err
}

func (d *dialect) column(result *sql.ColumnType, declared declared) sqldb.Column {
	typeName := strings.ToLower(result.DatabaseTypeName())
	if declared.typeName == "vector" { // MariaDB sends it as bytes.
		typeName = declared.typeName
	}
	column := sqldb.Column{SourceColumn: schema.SourceColumn{Name: result.Name(), SourceType: typeName, Natural: landing.Type{Kind: landing.Text}}}
	if kind, ok := kinds[typeName]; ok {
		column.Natural.Kind = kind
	}
	precision, scale, _ := result.DecimalSize()
	switch typeName {
	case "decimal":
		column.Natural = landing.DecimalOf(int(precision), int(scale))
	case "unsigned bigint":
		column.Natural = unsigned64
	case "bit":
		// Inside a UNION or an aggregate, servers send a BIT as bytes or as digits. A number is always a number.
		column.Natural, column.Select = bitsType(declared.bits), "CAST(%[1]s AS UNSIGNED)"
	case "float", "double":
		column.GroupBy = "%[1]s + 0e0" // With a declared scale, MariaDB would compare only that many digits.
	case "timestamp":
		column.Text = sqldb.InUTC
	case "vector":
		column.Text = appendVector
	case "geometry":
		column.Select, column.Conversion = d.geometryText(), landing.ToWKT
	}
	if kind := column.Natural.Kind; kind == landing.Text || kind == landing.JSON || kind == landing.Binary {
		column.GroupBy = d.byBytes(column.Select, declared.bytes)
	}
	return column
}

func bitsType(bits int) landing.Type {
	switch {
	case bits == 0 || bits >= 64:
		return unsigned64
	case bits >= 32:
		return landing.Type{Kind: landing.BigInt}
	case bits >= 16:
		return landing.Type{Kind: landing.Integer}
	}
	return landing.Type{Kind: landing.SmallInt}
}

// geometryText is well-known text with longitude first, after its SRID if it has one.
func (d *dialect) geometryText() string {
	text := "ST_AsText(%[1]s, 'axis-order=long-lat')"
	if d.mariadb {
		text = "ST_AsText(%[1]s)"
	}
	return "IF(ST_SRID(%[1]s) = 0, " + text + ", CONCAT('SRID=', ST_SRID(%[1]s), ';', " + text + "))"
}

// byBytes sets collations aside, all of which ignore something. Long values go by
// a digest, since grouping looks only at their start.
func (d *dialect) byBytes(selected string, longest int) string {
	const lengthPrefix = 4
	if selected == "" {
		selected = "%[1]s"
	}
	if longest == 0 || longest > d.sortLength-lengthPrefix {
		return "UNHEX(SHA2(CAST(" + selected + " AS BINARY), 256))"
	}
	return "CAST(" + selected + " AS BINARY)"
}

func appendVector(to, raw []byte) []byte {
	to = append(to, '[')
	for i := 0; i+4 <= len(raw); i += 4 {
		if i > 0 {
			to = append(to, ',')
		}
		to = strconv.AppendFloat(to, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw[i:]))), 'g', -1, 32)
	}
	return append(to, ']')
}
