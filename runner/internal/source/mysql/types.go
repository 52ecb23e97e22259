package mysql

import (
	"database/sql"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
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

var (
	unsigned64 = landing.DecimalOf(20, 0)
	unicodeSet = regexp.MustCompile(`^(?:utf|ucs)`)
)

// maxScale is the most that a float can declare.
const maxScale = 30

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
		if scale <= maxScale {
			column.Shown = landing.DecimalOf(landing.MaxPrecision, int(scale))
		}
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
	column.Visibility = declared.visibility
	offerConversion(&column, declared)
	if column.Natural.Kind == landing.Text && d.byteOption != "" {
		column.Check = d.refuseMislabelled(column)
	}
	return column
}

func offerConversion(column *sqldb.Column, declared declared) {
	// A DECIMAL comes with its zeros, and the text of a FLOAT without a scale has only six digits.
	losesZeros := declared.zerofill && column.SourceType != "decimal" && (column.SourceType != "float" || column.Shown.Kind != "")
	switch {
	case losesZeros:
		column.Conversion, column.Converted = landing.ToText, &sqldb.Form{Select: "CAST(%[1]s AS CHAR)", GroupBy: "CAST(%[1]s AS BINARY)"}
	case column.Natural.Kind == landing.Text && declared.charset != "" && !unicodeSet.MatchString(declared.charset):
		column.Conversion, column.Converted = landing.ToUTF8, &sqldb.Form{Select: "CAST(%[1]s AS BINARY)", GroupBy: column.GroupBy}
	}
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
