package oracle

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// declaredColumns leaves out invisible columns, as SELECT * does. The driver's own description confuses types and scales.
const declaredColumns = `SELECT COLUMN_NAME, DATA_TYPE, DATA_PRECISION, DATA_SCALE FROM ALL_TAB_COLUMNS
WHERE OWNER = :1 AND TABLE_NAME = :2 AND COLUMN_ID IS NOT NULL ORDER BY COLUMN_ID`

const (
	// Dates are selected as text. The driver mislabels zones, and rolls over days that Go's calendar lacks.
	timestampFormat = "'SYYYY-MM-DD HH24:MI:SS.FF9'"
	instantText     = "TO_CHAR(SYS_EXTRACT_UTC(%[1]s), " + timestampFormat + ")"
	// byDigest sets collations and the padding of CHAR aside.
	byDigest = "STANDARD_HASH(%[1]s, 'SHA256')"
)

type columnType struct {
	kind   landing.Kind
	column sqldb.Column
}

// types are by DATA_TYPE, less its sizes. Object types and BFILE are not among them.
var types = map[string]columnType{
	"number":        {kind: landing.Decimal},
	"float":         {kind: landing.Decimal},
	"binary_float":  {kind: landing.Real},
	"binary_double": {kind: landing.Double},
	"boolean":       {landing.Boolean, sqldb.Column{Select: "CASE WHEN %[1]s THEN 'true' WHEN NOT %[1]s THEN 'false' END"}},

	"char":      {landing.Text, sqldb.Column{GroupBy: byDigest}},
	"nchar":     {landing.Text, sqldb.Column{GroupBy: byDigest}},
	"varchar2":  {landing.Text, sqldb.Column{GroupBy: byDigest}},
	"nvarchar2": {landing.Text, sqldb.Column{GroupBy: byDigest}},
	"clob":      {landing.Text, sqldb.Column{Measured: true}},
	"nclob":     {landing.Text, sqldb.Column{Measured: true}},
	"long":      {kind: landing.Text},
	"rowid":     {landing.Text, sqldb.Column{Select: "ROWIDTOCHAR(%[1]s)"}},
	"urowid":    {landing.Text, sqldb.Column{Select: "CAST(%[1]s AS VARCHAR2(4000))"}},
	"xmltype":   {landing.Text, sqldb.Column{Select: "XMLSERIALIZE(CONTENT %[1]s AS CLOB NO INDENT)", Measured: true}},
	"json":      {landing.JSON, sqldb.Column{Select: "JSON_SERIALIZE(%[1]s RETURNING CLOB)", Measured: true}},
	"vector":    {landing.JSON, sqldb.Column{Select: "VECTOR_SERIALIZE(%[1]s RETURNING CLOB)", Measured: true}},

	"raw":      {kind: landing.Binary},
	"long raw": {kind: landing.Binary},
	"blob":     {landing.Binary, sqldb.Column{Measured: true}},

	"date":                           {landing.Timestamp, sqldb.Column{Select: "TO_CHAR(%[1]s, 'SYYYY-MM-DD HH24:MI:SS')", Text: appendTime}},
	"timestamp":                      {landing.Timestamp, sqldb.Column{Select: "TO_CHAR(%[1]s, " + timestampFormat + ")", Text: appendTime}},
	"timestamp with time zone":       {landing.Instant, sqldb.Column{Select: instantText, Text: appendInstant}},
	"timestamp with local time zone": {landing.Instant, sqldb.Column{Select: instantText, Text: appendInstant}},
	"interval year to month":         {landing.Text, sqldb.Column{Select: "TO_CHAR(%[1]s)"}},
	"interval day to second":         {landing.Text, sqldb.Column{Select: "TO_CHAR(%[1]s)", Text: appendInterval}},
}

var sizes = regexp.MustCompile(`\(\d+\)`)

func (d *dialect) describe(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]sqldb.Column, error) {
	// Using a view whose tables have changed compiles it anew, and so brings the catalog up to date.
	if _, err := session.Query(ctx, "SELECT 1 FROM "+d.Traits().Qualify(relation)+" WHERE 1 = 0"); err != nil {
		return nil, err
	}
	rows, err := session.Query(ctx, declaredColumns, relation.Schema, relation.Name)
	columns := make([]sqldb.Column, len(rows))
	for i, row := range rows {
		columns[i] = column(row[0], strings.ToLower(sizes.ReplaceAllString(row[1], "")), row[2], row[3])
	}
	return columns, err
}

func column(name, typeName, precision, scale string) sqldb.Column {
	known, readable := types[typeName]
	c := known.column
	c.SourceColumn = schema.SourceColumn{Name: name, SourceType: typeName, Natural: landing.Type{Kind: known.kind}}
	switch {
	case !readable:
		c.Natural.Kind, c.Unreadable = landing.Text, true
	case known.kind != landing.Decimal:
	case scale == "":
		c.Natural, c.Unscaled = landing.UnscaledDecimal, true
	case precision == "": // INTEGER, or NUMBER(*, s).
		c.Natural = landing.DecimalOf(landing.MaxPrecision, sqldb.Number(scale))
	default:
		c.Natural = landing.DecimalOf(sqldb.Number(precision), sqldb.Number(scale))
	}
	return c
}

// appendTime drops the space that stands for a year's plus sign.
func appendTime(to, raw []byte) []byte { return append(to, bytes.TrimLeft(raw, " ")...) }

func appendInstant(to, raw []byte) []byte { return sqldb.InUTC(to, bytes.TrimLeft(raw, " ")) }

// appendInterval has a point before the fraction in every territory.
func appendInterval(to, raw []byte) []byte {
	return append(to, bytes.Replace(raw, []byte(","), []byte("."), 1)...)
}
