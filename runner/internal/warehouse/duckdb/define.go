package duckdb

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Define implements warehouse.Backend.
func (b *backend) Define(ctx context.Context, definition warehouse.Definition) (warehouse.Name, error) {
	if definition.Lifetime == warehouse.Scratch {
		definition.Name = nameOutsideFile("temp", definition.Name.Table)
	}
	if err := b.grantAll(ctx); err != nil {
		return definition.Name, b.classify(ctx, err)
	}
	return definition.Name, b.classify(ctx, b.atomically(ctx, func() error { return b.define(ctx, definition) }))
}

func (b *backend) define(ctx context.Context, definition warehouse.Definition) error {
	name, kind, create := definition.Name.SQL, warehouse.Kind(definition.IsView), "CREATE "
	if definition.Lifetime == warehouse.Scratch {
		create = "CREATE OR REPLACE TEMP "
	} else if err := b.exec(ctx, createSchema(definition.Name.Schema)); err != nil {
		return err
	}
	body, err := b.bodyOf(ctx, definition)
	if err != nil {
		return err
	}

	var statements []string
	switch old := definition.Replaces; {
	case old == nil:
	case old.IsView == definition.IsView:
		create = "CREATE OR REPLACE "
	default:
		statements = append(statements, "DROP "+warehouse.Kind(old.IsView)+" "+name)
	}
	statements = append(statements, create+kind+" "+name+body)
	if definition.Comment != "" {
		statements = append(statements, "COMMENT ON "+kind+" "+name+" IS "+literal(definition.Comment))
	}
	return b.execAll(ctx, statements...)
}

// bodyOf returns what follows the name in CREATE, and puts the place in use where its tables are looked up.
func (b *backend) bodyOf(ctx context.Context, definition warehouse.Definition) (string, error) {
	switch {
	case definition.Query == "":
		return " (" + dialect.Definitions(definition.Columns...) + ")", nil
	case !definition.IsView:
		return " AS " + definition.Query, b.use(ctx, alias)
	}
	query, err := dialect.Syntax.Query(definition.Query)
	if err != nil {
		return "", err
	}
	if err := b.use(ctx, qualifiedSchema(definition.Name.Schema)); err != nil {
		return "", err
	}
	return " AS " + query, b.exec(ctx, "DESCRIBE FROM "+oneSelect(query))
}

// Discard implements warehouse.Backend.
func (b *backend) Discard(ctx context.Context, staged warehouse.Name, _ bool) error {
	delete(b.staged, staged.SQL)
	return b.classify(ctx, b.exec(ctx, "DROP TABLE IF EXISTS "+staged.SQL))
}
