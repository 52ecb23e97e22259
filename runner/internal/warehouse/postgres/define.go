package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// scratchSchema stands for that of the session's temporary tables.
const scratchSchema = "pg_temp"

func (b *backend) Define(ctx context.Context, definition warehouse.Definition) (_ warehouse.Name, err error) {
	if definition.IsView {
		if definition.Query, err = b.dialect.Syntax.Query(definition.Query); err != nil {
			return warehouse.Name{}, err
		}
	}
	if definition.Lifetime == warehouse.Scratch {
		return b.defineScratch(ctx, definition)
	}
	if err := b.ensureSchema(ctx, definition.Name.Schema); err != nil {
		return definition.Name, err
	}
	return definition.Name, b.atomically(ctx, func() error {
		switch old := definition.Replaces; {
		case old == nil:
			err = b.create(ctx, definition)
		case old.IsView && definition.IsView:
			err = b.redefineView(ctx, definition)
		default:
			err = b.remake(ctx, definition)
		}
		if err != nil {
			return err
		}
		return b.comment(ctx, definition)
	})
}

// defineScratch makes a temporary table, so that a killed run leaves none.
func (b *backend) defineScratch(ctx context.Context, definition warehouse.Definition) (warehouse.Name, error) {
	definition.Name = nameOf(scratchSchema, definition.Name.Table)
	return definition.Name, b.atomically(ctx, func() error {
		if err := b.ddl(ctx, "DROP TABLE IF EXISTS "+definition.Name.SQL); err != nil {
			return err
		}
		return b.create(ctx, definition)
	})
}

func (b *backend) create(ctx context.Context, definition warehouse.Definition) error {
	table, query := definition.Name.SQL, definition.Query
	if definition.IsView {
		_, err := b.exec(ctx, command{sql: "CREATE VIEW " + table + " AS " + query, userSchema: definition.Name.Schema, isDDL: true})
		return err
	}
	create := "CREATE TABLE "
	// Such a copy is made within a commit. A mailbox has no query, and has to outlast a crash.
	if definition.Lifetime == warehouse.Staged && query != "" && !strings.HasPrefix(definition.Name.Table, warehouse.CandidatePrefix) {
		create = "CREATE UNLOGGED TABLE "
	}
	fill := create + table + " AS " + query
	if definition.Columns != nil {
		if err := b.ddl(ctx, fmt.Sprintf("%s%s (%s)", create, table, b.dialect.Definitions(definition.Columns...))); err != nil || query == "" {
			return err
		}
		fill = "INSERT INTO " + table + " " + query
	}
	_, err := b.exec(ctx, command{sql: fill, hashJoins: true})
	return err
}

// comment writes nothing if the comment is there.
func (b *backend) comment(ctx context.Context, definition warehouse.Definition) error {
	var present string
	err := b.queryRow(ctx, "SELECT COALESCE(obj_description($1::regclass, 'pg_class'), '')", []string{definition.Name.SQL}, &present)
	if err != nil || present == definition.Comment {
		return err
	}
	return b.ddl(ctx, fmt.Sprintf("COMMENT ON %s %s IS %s", warehouse.Kind(definition.IsView), definition.Name.SQL, literal(definition.Comment)))
}

// draftOf is the definition under a name of its own, which no other transaction gets to see.
func draftOf(definition warehouse.Definition) warehouse.Definition {
	definition.Name = nameOf(definition.Name.Schema, warehouse.CandidatePrefix+rand.Text())
	return definition
}

// remake puts a new table or view in the place of the old one. That is locked only once the new one has its rows.
func (b *backend) remake(ctx context.Context, definition warehouse.Definition) (err error) {
	old, draft := *definition.Replaces, draftOf(definition)
	if err := b.refuseLostProtection(ctx, old, old.IsView != definition.IsView); err != nil {
		return err
	}
	if err := b.create(ctx, draft); err != nil {
		return err
	}
	var policies []string
	if old.IsView == definition.IsView {
		if policies, err = b.copyAccess(ctx, old.Name, draft.Name); err != nil {
			return err
		}
	}
	err = b.despiteModels(ctx, old.SQL, func() error {
		return b.ddl(ctx, "DROP "+warehouse.Kind(old.IsView)+" IF EXISTS "+old.SQL, "ALTER TABLE "+draft.Name.SQL+" RENAME TO "+names.Quote(definition.Name.Table))
	})
	if err != nil {
		return err
	}
	return b.restorePolicies(ctx, definition.Name, policies)
}
