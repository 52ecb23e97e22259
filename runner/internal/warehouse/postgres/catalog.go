package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Names are compared as text, since a cast to name would cut a long one short.
const (
	// likelySchemas lists all of them only if the name is not exact.
	likelySchemas = `SELECT nspname FROM pg_namespace WHERE nspname = $1::text OR NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::text) ORDER BY 1`

	listObjects = `
SELECT c.relname, c.relkind IN ('v', 'm'), COALESCE(obj_description(c.oid, 'pg_class'), '')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1::text AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND starts_with(lower(c.relname), $2::text) ORDER BY 1`

	// describeColumns gives a table of no columns one row, with no name.
	describeColumns = `
SELECT c.relkind IN ('v', 'm'), COALESCE(a.attname, ''), COALESCE(t.typname, ''), COALESCE(a.atttypmod, -1), COALESCE(o.collname, ''),
  COALESCE(format_type(a.atttypid, a.atttypmod), '')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_type t ON t.oid = a.atttypid AND t.typnamespace = 'pg_catalog'::regnamespace
LEFT JOIN pg_collation o ON o.oid = a.attcollation
WHERE (n.nspname = $1::text OR $1::text = 'pg_temp' AND n.oid = pg_my_temp_schema()) AND c.relname = $2::text AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
ORDER BY a.attnum`
)

func (b *backend) List(ctx context.Context, _, typedSchema api.Identifier, prefix string) (objects []warehouse.Object, err error) {
	err = b.atomically(ctx, func() error {
		schemas, err := b.queryTexts(ctx, likelySchemas, string(typedSchema))
		matches := names.Match(string(typedSchema), schemas)
		if err != nil || matches == nil {
			return err
		}
		objects, err = b.list(ctx, schemas[matches[0]], prefix)
		return err
	})
	return objects, err
}

func (b *backend) list(ctx context.Context, schemaName, prefix string) (objects []warehouse.Object, err error) {
	// The server folds only ASCII in its catalog, so the rest of the prefix is compared here.
	folded := names.Fold(prefix)
	ascii := folded
	if end := strings.IndexFunc(folded, func(r rune) bool { return r > unicode.MaxASCII }); end >= 0 {
		ascii = folded[:end]
	}
	err = b.query(ctx, listObjects, []string{schemaName, ascii}, func(row warehouse.Row) error {
		var object warehouse.Object
		err := row.Scan(&object.Table, &object.IsView, &object.Comment)
		object.Name = nameOf(schemaName, object.Table)
		objects = append(objects, object)
		return err
	})
	return slices.DeleteFunc(objects, func(object warehouse.Object) bool { return !strings.HasPrefix(names.Fold(object.Table), folded) }), err
}

func (b *backend) Describe(ctx context.Context, object warehouse.Object, _ bool) (description *warehouse.Description, err error) {
	err = b.query(ctx, describeColumns, []string{object.Schema, object.Table}, func(row warehouse.Row) error {
		if description == nil {
			description = &warehouse.Description{Columns: schema.Columns{}}
		}
		var name string
		var kind catalogType
		err := row.Scan(&description.IsView, &name, &kind.builtIn, &kind.modifier, &kind.collation, &kind.formatted)
		if name != "" {
			description.Columns = append(description.Columns, schema.Stored(name, kind.landingType()))
		}
		return err
	})
	return description, err
}

// catalogType is a column's type.
type catalogType struct {
	// builtIn is empty for a type that a user has made.
	builtIn              string
	modifier             int
	collation, formatted string
}

// landingType is one of viewsync's only for a column just as viewsync declares it, so that any other is altered
// before it takes rows. The name of another is one that landing.Parse reads as the nearest, if any is near.
func (c catalogType) landingType() landing.Type {
	named := func(format string, args ...any) landing.Type {
		return landing.Type{Kind: landing.Kind(fmt.Sprintf(format, args...))}
	}
	switch {
	case c.builtIn == "numeric":
		return c.decimal()
	case c.builtIn == "text" && c.collation != "C":
		return named("text collate %s", names.Quote(c.collation))
	case c.builtIn == "varchar" || c.builtIn == "bpchar":
		return named("%s", strings.NewReplacer("character varying", "varchar", "character", "char", "bpchar", "char").Replace(c.formatted))
	}
	for kind, name := range typeNames {
		switch {
		case name != c.builtIn && name != c.formatted: // Times go by pg_type's names, and numbers by SQL's.
		case c.modifier < 0:
			return landing.Type{Kind: kind}
		default:
			return named("%s(%d)", name, c.modifier)
		}
	}
	return named("%s", c.formatted)
}

func (c catalogType) decimal() landing.Type {
	nearest := landing.UnscaledDecimal
	if c.modifier >= 0 {
		// The modifier is 4 more than the precision in 16 bits and the scale in 11 signed ones.
		packed := c.modifier - 4
		nearest = landing.DecimalOf(packed>>16, (packed&0x7ff^0x400)-0x400)
	}
	if typeName(nearest) == c.formatted {
		return nearest
	}
	return landing.Type{Kind: landing.Kind(typeName(nearest))}
}
