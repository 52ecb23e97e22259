package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	oidMoney   = 790
	oidText    = pgtype.TextOID
	oidUUID    = pgtype.UUIDOID
	oidVarchar = pgtype.VarcharOID

	textFormat   = pgtype.TextFormatCode
	binaryFormat = pgtype.BinaryFormatCode

	// moneyDigits is the width of money's 64 bits.
	moneyDigits = 19
)

// pgType is a type, or the base type of a domain.
type pgType struct {
	oid  uint32
	name string
	kind landing.Kind
	// element is set for arrays, whose text has delimiter between elements.
	element   *pgType
	delimiter byte
	// hasInstants marks a type whose text shows instants in the session's time zone.
	hasInstants bool
	// conversion is the one that an override can ask for. The functions for it are in the type's schema.
	conversion landing.Conversion
	schema     string
}

// builtIn lists the types that need no look at the catalog. Any other that is no array lands as its text.
var builtIn = map[uint32]pgType{
	pgtype.BoolOID:        {name: "boolean", kind: landing.Boolean},
	pgtype.Int2OID:        {name: "smallint", kind: landing.SmallInt},
	pgtype.Int4OID:        {name: "integer", kind: landing.Integer},
	pgtype.Int8OID:        {name: "bigint", kind: landing.BigInt},
	pgtype.OIDOID:         {name: "oid", kind: landing.BigInt},
	pgtype.Float4OID:      {name: "real", kind: landing.Real},
	pgtype.Float8OID:      {name: "double precision", kind: landing.Double},
	pgtype.NumericOID:     {name: "numeric", kind: landing.Decimal},
	oidMoney:              {name: "money", kind: landing.Decimal},
	pgtype.DateOID:        {name: "date", kind: landing.Date},
	pgtype.TimeOID:        {name: "time", kind: landing.Time},
	pgtype.TimestampOID:   {name: "timestamp", kind: landing.Timestamp},
	pgtype.TimestamptzOID: {name: "timestamptz", kind: landing.Instant, hasInstants: true},
	pgtype.ByteaOID:       {name: "bytea", kind: landing.Binary, conversion: landing.ToUTF8},
	pgtype.JSONOID:        {name: "json", kind: landing.JSON},
	pgtype.JSONBOID:       {name: "jsonb", kind: landing.JSON},
	oidUUID:               {name: "uuid", kind: landing.Text},
	oidText:               {name: "text", kind: landing.Text},
	oidVarchar:            {name: "text", kind: landing.Text},
}

// columnType is a type as one column has it.
type columnType struct {
	pgType
	modifier int32
}

// format is binary wherever that is simple and exact. Text is exact for numerics
// too, and is what an override starts from.
func (t columnType) format(column schema.Column) int16 {
	if binaryDecoders[t.oid] != nil && (column.Type == column.Natural || column.Converted) {
		return binaryFormat
	}
	return textFormat
}

func (t columnType) expression(column schema.Column) string {
	name := names.Quote(column.Name)
	switch {
	case column.Converted:
		return t.converted(name)
	case t.oid == oidMoney && column.Type.IsNumber():
		return name + "::numeric" // Its text has a currency sign and separators.
	}
	return name
}

// typeCatalog looks types up within one snapshot.
type typeCatalog struct {
	source *Source
	known  map[uint32]pgType
}

func (c typeCatalog) describe(ctx context.Context, field pgconn.FieldDescription) (schema.SourceColumn, columnType, error) {
	kind, err := c.lookUp(ctx, field.DataTypeOID)
	column := schema.SourceColumn{Name: field.Name, SourceType: kind.name, Natural: landing.Type{Kind: kind.kind}, Conversion: kind.conversion}
	switch {
	case kind.oid == oidMoney:
		column.Natural, err = c.moneyType(ctx)
	case kind.oid == pgtype.NumericOID && field.TypeModifier < 0:
		column.Natural, column.Unscaled = landing.UnscaledDecimal, true
	case kind.oid == pgtype.NumericOID:
		// The modifier is 4 more than the precision in 16 bits and the scale in 11 signed ones.
		packed := int(field.TypeModifier) - 4
		column.Natural = landing.DecimalOf(packed>>16, (packed&0x7ff^0x400)-0x400)
	}
	return column, columnType{pgType: kind, modifier: field.TypeModifier}, err
}

func (c typeCatalog) moneyType(ctx context.Context) (landing.Type, error) {
	rows, err := c.source.query(ctx, "SELECT scale(0::money::numeric)")
	if err != nil {
		return landing.Type{}, err
	}
	scale, err := strconv.Atoi(rows[0][0])
	return landing.DecimalOf(moneyDigits, scale), err
}

// innerType gives what a domain, array, range or multirange is made of.
// rngmultitypid is read through JSON because servers before 14 lack it.
const innerType = `
SELECT t.typname, t.typdelim,
  CASE WHEN t.typtype = 'd' THEN 'domain' WHEN t.typoutput = 'array_out'::regproc THEN 'array' WHEN t.typtype = 'b' THEN 'base' END,
  CASE WHEN t.typtype = 'd' THEN t.typbasetype WHEN t.typoutput = 'array_out'::regproc THEN t.typelem
  ELSE (SELECT r.rngsubtype FROM pg_range r WHERE r.rngtypid = t.oid OR to_jsonb(r) ->> 'rngmultitypid' = t.oid::text) END,
  (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace)
FROM pg_type t WHERE t.oid = $1::oid`

func (c typeCatalog) lookUp(ctx context.Context, oid uint32) (pgType, error) {
	if kind, ok := builtIn[oid]; ok {
		kind.oid = oid
		return kind, nil
	}
	if kind, ok := c.known[oid]; ok {
		return kind, nil
	}
	rows, err := c.source.query(ctx, innerType, strconv.FormatUint(uint64(oid), 10))
	if err != nil {
		return pgType{}, err
	}
	if len(rows) == 0 {
		return pgType{}, fmt.Errorf("type %d is newer than the snapshot", oid)
	}
	name, delimiter, form := rows[0][0], rows[0][1], rows[0][2]

	var inner pgType
	if innerOID, err := strconv.ParseUint(rows[0][3], 10, 32); err == nil {
		if inner, err = c.lookUp(ctx, uint32(innerOID)); err != nil {
			return pgType{}, err
		}
	}
	kind := pgType{oid: oid, name: name, kind: landing.Text, hasInstants: inner.hasInstants}
	switch form {
	case "base":
		kind.conversion, kind.schema = conversions[name], rows[0][4]
	case "domain":
		kind = inner
	case "array":
		kind.name, kind.kind, kind.element, kind.delimiter = inner.name+"[]", landing.JSON, &inner, delimiter[0]
	}
	c.known[oid] = kind
	return kind, nil
}
