package postgres

// PostgreSQL binds a view to the columns that it reads, and refuses to drop or retype those. This file keeps viewsync's own views out of the way.

import (
	"context"
	"fmt"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// dependentViews lists the views that read a table or a view, and with a true second argument those that read them in turn.
	dependentViews = `
WITH RECURSIVE readers (oid) AS (
  SELECT to_regclass($1)::oid
  UNION
  SELECT r.ev_class FROM readers JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = readers.oid
  JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid WHERE $2::bool OR readers.oid = to_regclass($1))
SELECT n.nspname, c.relname, COALESCE(obj_description(c.oid, 'pg_class'), ''), c.relkind = 'v' AND pg_has_role(c.relowner, 'USAGE')
FROM readers JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid <> to_regclass($1) ORDER BY c.oid`

	viewQuery = `SELECT rtrim(pg_get_viewdef(to_regclass($1)), ';') WHERE to_regclass($1) IS NOT NULL`

	viewOptions = `SELECT ' WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = to_regclass($1) AND reloptions IS NOT NULL`

	nullColumns = `
SELECT format('CAST(NULL AS %s) %s AS %I', format_type(atttypid, atttypmod), 'COLLATE ' || NULLIF(attcollation, 0)::regcollation, attname)
FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 ORDER BY attnum`

	// failsWhenRead is a condition whose error tells a reader what is wrong.
	failsWhenRead = `CAST(CAST('viewsync: the columns of an upstream have changed, so run this model again' AS text) AS bool)`
)

// redefineView takes no lock that a reader could hold up, unless the view changes.
func (b *backend) redefineView(ctx context.Context, definition warehouse.Definition) error {
	if definition.Unchanged {
		if same, err := b.isAsDefined(ctx, definition); err != nil || same {
			return err
		}
	}
	err := b.try(ctx, func() error { return b.replaceQuery(ctx, definition.Name, definition.Query) })
	if hasCode(err, invalidDefinition) { // Its columns differ.
		return b.remake(ctx, definition)
	}
	return err
}

// isAsDefined compares the view with a new one, since it may have been edited, or have followed a table that was renamed.
func (b *backend) isAsDefined(ctx context.Context, definition warehouse.Definition) (same bool, err error) {
	draft := draftOf(definition)
	err = b.tentatively(ctx, func() error {
		if err := b.create(ctx, draft); err != nil {
			return err
		}
		return b.queryRow(ctx, "SELECT COALESCE(pg_get_viewdef(to_regclass($1)) = pg_get_viewdef(to_regclass($2)), false)",
			[]string{definition.Name.SQL, draft.Name.SQL}, &same)
	})
	return same, err
}

// replaceQuery states the view's options again, since the server would reset them.
func (b *backend) replaceQuery(ctx context.Context, view warehouse.Name, query string) error {
	var options string
	if err := b.queryRow(ctx, viewOptions, []string{view.SQL}, &options); err != nil {
		return err
	}
	_, err := b.exec(ctx, command{sql: "CREATE OR REPLACE VIEW " + view.SQL + options + " AS " + query, userSchema: view.Schema, isDDL: true})
	return err
}

// dependents divides the views over a table into the role's own models and all others.
func (b *backend) dependents(ctx context.Context, table string, indirect bool) (models, others []warehouse.Object, err error) {
	err = b.query(ctx, dependentViews, []string{table, fmt.Sprint(indirect)}, func(row warehouse.Row) error {
		view, owned := warehouse.Object{IsView: true}, false
		err := row.Scan(&view.Schema, &view.Table, &view.Comment, &owned)
		view.Name = nameOf(view.Schema, view.Table)
		if owned && view.Derived() {
			models = append(models, view)
		} else {
			others = append(others, view)
		}
		return err
	})
	return models, others, err
}

// despiteModels makes a change to a table or a view. If models' views stand in its way, they are detached from it meanwhile.
func (b *backend) despiteModels(ctx context.Context, table string, change func() error) error {
	return b.atomically(ctx, func() error {
		if err := b.try(ctx, change); !isBlockedByDependents(err) {
			return err
		}
		models, _, err := b.dependents(ctx, table, false)
		if err != nil {
			return err
		}
		queries := make([]string, len(models))
		for i, view := range models {
			if queries[i], err = b.detach(ctx, view.Name); err != nil {
				return err
			}
		}
		if err := change(); err != nil {
			return explainDependents(table, err)
		}
		for i, view := range models {
			if err := b.reattach(ctx, table, view, queries[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// detach gives a view a query of the same columns that reads no table, and returns the one that it had. It keeps its grants and its own dependents.
func (b *backend) detach(ctx context.Context, view warehouse.Name) (query string, err error) {
	if err := b.queryRow(ctx, viewQuery, []string{view.SQL}, &query); err != nil {
		return "", err
	}
	columns, err := b.queryTexts(ctx, nullColumns, view.SQL)
	if err != nil {
		return "", err
	}
	return query, b.replaceQuery(ctx, view, "SELECT "+strings.Join(columns, ", ")+" WHERE "+failsWhenRead)
}

// reattach gives a view its query back. If that no longer fits the table, the view fails its readers until its
// model runs, as in other warehouses. That is refused where it would break a view that is not viewsync's.
func (b *backend) reattach(ctx context.Context, table string, view warehouse.Object, query string) error {
	definition := warehouse.Definition{Name: view.Name, IsView: true, Query: query, Comment: view.Comment, Replaces: &view}
	err := b.try(ctx, func() error {
		if err := b.redefineView(ctx, definition); err != nil {
			return err
		}
		return b.comment(ctx, definition)
	})
	if !warehouse.HasCause(err, warehouse.Invalid) || fault.Reason(err) != "" {
		return err
	}
	_, others, err := b.dependents(ctx, view.SQL, true)
	if err != nil || others == nil {
		return err
	}
	var all []string
	for _, other := range others {
		all = append(all, other.SQL)
	}
	return refuseForDependents(table, fmt.Sprintf("view %s depends on them through model %s", names.List(all), view.SQL))
}
