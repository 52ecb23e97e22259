package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// describe asks for the result set, since what is stored about a view goes stale. 240 is the id of every CLR type.
const describe = `SELECT name, CASE WHEN system_type_id = 240 THEN user_type_name ELSE system_type_name END,
  max_length, [precision], scale, error_number, error_message
FROM sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + @p1, NULL, 0) ORDER BY column_ordinal`

// kinds has the types that do not land as text.
var kinds = map[string]landing.Kind{
	"bit": landing.SmallInt, "tinyint": landing.SmallInt, "smallint": landing.SmallInt, "int": landing.Integer, "bigint": landing.BigInt,
	"real": landing.Real, "float": landing.Double,
	"decimal": landing.Decimal, "numeric": landing.Decimal, "money": landing.Decimal, "smallmoney": landing.Decimal,
	"date": landing.Date, "time": landing.Time, "datetimeoffset": landing.Instant,
	"smalldatetime": landing.Timestamp, "datetime": landing.Timestamp, "datetime2": landing.Timestamp,
	"binary": landing.Binary, "varbinary": landing.Binary, "image": landing.Binary, "timestamp": landing.Binary,
	"json": landing.JSON, "vector": landing.JSON,
}

const (
	asText = "CONVERT(nvarchar(max), %[1]s)"
	// spatialText is well-known text, after its SRID if it has one.
	spatialText = "CASE WHEN %[1]s.STSrid = 0 THEN N'' ELSE N'SRID=' + CONVERT(nvarchar(11), %[1]s.STSrid) + N';' END + %[1]s.AsTextZM()"
	// variantText picks styles that lose nothing. The default drops a float's digits and a datetime's seconds.
	variantText = `CASE
  WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('float', 'real') THEN CONVERT(nvarchar(max), CONVERT(float, %[1]s), 3)
  WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('money', 'smallmoney') THEN CONVERT(nvarchar(max), CONVERT(money, %[1]s), 2)
  WHEN SQL_VARIANT_PROPERTY(%[1]s, 'BaseType') IN ('binary', 'varbinary') THEN CONVERT(nvarchar(max), CONVERT(varbinary(8000), %[1]s), 1)
  ELSE CONVERT(nvarchar(max), %[1]s, 121) END`
)

// selections are for the types that the driver would give as bytes, or would decode by a code page of its own.
var selections = map[string]string{
	"char": asText, "varchar": asText, "text": asText, "ntext": asText, "xml": asText, "json": asText, "vector": asText,
	"image": "CONVERT(varbinary(max), %[1]s)", "geometry": spatialText, "geography": spatialText, "sql_variant": variantText,
	"nchar": "", "nvarchar": "", "uniqueidentifier": "",
}

func describeColumns(ctx context.Context, session *sqldb.Session, relation string) ([]sqldb.Column, error) {
	rows, err := session.Query(ctx, describe, relation)
	var columns []sqldb.Column
	var failure mssql.Error
	for _, row := range rows {
		if row[5] != "" { // The function gives its errors as rows.
			failure.All = append(failure.All, mssql.Error{Number: int32(sqldb.Number(row[5])), Message: row[6]})
			err = failure
			continue
		}
		typeName, _, _ := strings.Cut(row[1], "(")
		columns = append(columns, column(row[0], typeName, sqldb.Number(row[2]), sqldb.Number(row[3]), sqldb.Number(row[4])))
	}
	return columns, err
}

func column(name, typeName string, bytes, precision, scale int) sqldb.Column {
	kind, hasCounterpart := kinds[typeName]
	selection, builtIn := selections[typeName]
	c := sqldb.Column{
		SourceColumn: schema.SourceColumn{Name: name, SourceType: typeName, Natural: landing.Type{Kind: cmp.Or(kind, landing.Text)}},
		Select:       selection,
	}
	const longestPlainText = 4000
	switch {
	case kind == landing.Decimal:
		c.Natural = landing.DecimalOf(precision, scale)
	case typeName == "uniqueidentifier":
		c.Text = appendGUID
		return c
	case (typeName == "char" || typeName == "varchar") && bytes > 0 && bytes <= longestPlainText:
		c.Select = fmt.Sprintf("CONVERT(nvarchar(%d), %%[1]s)", bytes) // Faster than max.
	case selection == spatialText:
		c.Conversion = landing.ToWKT // It is that already.
	case !hasCounterpart && !builtIn:
		c.Select = "%[1]s.ToString()" // Every CLR type has it, hierarchyid too.
	}
	if kind == "" || kind == landing.JSON || kind == landing.Binary {
		// Strings compare padded with spaces, and bytes padded with zeros.
		selected := cmp.Or(c.Select, "%[1]s")
		c.GroupBy = "CONVERT(varbinary(max), " + selected + "), DATALENGTH(" + selected + ")"
	}
	return c
}

func appendGUID(to, raw []byte) []byte {
	var guid mssql.UniqueIdentifier
	_ = guid.Scan(raw) // It fails only on another length than the type's.
	return append(to, guid.String()...)
}
