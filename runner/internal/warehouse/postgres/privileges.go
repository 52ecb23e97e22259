package postgres

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Each of these queries gives the statements that would grant what the role lacks.
const (
	schemaGrants = `
SELECT statement FROM (SELECT $1::text AS name) s LEFT JOIN pg_namespace n ON n.nspname = s.name, LATERAL (VALUES
  (1, format('CREATE SCHEMA IF NOT EXISTS %I', name), n.oid IS NULL),
  (2, format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', name, current_user), true)) AS g (step, statement, applies)
WHERE applies AND NOT COALESCE(has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE'))
ORDER BY step`

	workTableGrants = `
SELECT format('GRANT %s ON %I.%I TO %I', string_agg(privilege, ', ' ORDER BY privilege), n.nspname, c.relname, current_user)
FROM (VALUES ('state', 'SELECT'), ('state', 'INSERT'), ('state', 'UPDATE'), ('runs', 'INSERT')) AS needed (name, privilege)
JOIN pg_class c ON c.relname = needed.name JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1::text AND NOT has_table_privilege(c.oid, privilege) GROUP BY n.nspname, c.relname ORDER BY 1`

	// ownTableGrants is for a target and its history, and for its change logs and staged tables in the work schema.
	ownTableGrants = `
SELECT CASE WHEN pg_has_role(c.relowner, 'USAGE') THEN format('GRANT ALL ON %I.%I TO %I', n.nspname, c.relname, current_user)
  ELSE format('ALTER TABLE %I.%I OWNER TO %I', n.nspname, c.relname, current_user) END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v') AND (
    n.nspname = $1::text AND (c.relname = $2::text OR c.relname = $3::text AND starts_with(obj_description(c.oid, 'pg_class'), $4))
    OR n.nspname = $5::text AND starts_with(c.relname, $6)
    OR n.nspname IN ($1::text, $5::text) AND strpos(c.relname, $7) > 0)
  AND NOT (pg_has_role(c.relowner, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid, 'INSERT')
    AND has_table_privilege(c.oid, 'UPDATE') AND has_table_privilege(c.oid, 'DELETE'))
ORDER BY 1`
)

func (b *backend) Check(ctx context.Context, schema string, isWorkSchema bool) error {
	if err := refuseSchemaName(schema); err != nil {
		return err
	}
	var readOnly bool
	if err := b.queryRow(ctx, "SELECT current_setting('transaction_read_only')::bool", nil, &readOnly); err != nil {
		return err
	}
	role := names.Quote(b.role)
	if readOnly {
		return fault.Granting(fault.New(api.ReasonPermissionDenied, "the transactions of role %s are read-only: use another login", role),
			"ALTER ROLE "+names.Quote(b.server.User())+" IN DATABASE "+names.Quote(b.server.Database())+" SET default_transaction_read_only = off")
	}
	grants, err := b.lackingIn(ctx, schema, isWorkSchema || schema == b.workSchema)
	if err != nil || grants == nil {
		return err
	}
	return fault.Granting(fault.New(api.ReasonPermissionDenied, "role %s cannot write to schema %s: use another schema", role, names.Quote(schema)), grants...)
}

func (b *backend) lackingIn(ctx context.Context, schema string, isWorkSchema bool) ([]string, error) {
	grants, err := b.queryTexts(ctx, schemaGrants, schema)
	if err != nil || !isWorkSchema {
		return grants, err
	}
	onTables, err := b.queryTexts(ctx, workTableGrants, schema)
	return append(grants, onTables...), err
}

// explainDenied asks the catalog what is lacking, since the server's error names only the first thing, and without its schema.
func (b *backend) explainDenied(target warehouse.Name, err error) error {
	if !warehouse.HasCause(err, warehouse.Denied) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), pgconnect.CloseTimeout)
	defer cancel()
	denied := fault.New(api.ReasonPermissionDenied, "role %s may not do all that %s needs (%w): use a login that may", names.Quote(b.role), target.SQL, err)
	if grants := b.lackingFor(ctx, target); len(grants) > 0 {
		return fault.Granting(denied, grants...)
	}
	return denied
}

// lackingFor leaves out what it cannot find out.
func (b *backend) lackingFor(ctx context.Context, target warehouse.Name) []string {
	grants, _ := b.lackingIn(ctx, b.workSchema, true)
	if target.Schema != b.workSchema {
		inSchema, _ := b.lackingIn(ctx, target.Schema, false)
		grants = append(grants, inSchema...)
	}
	table := api.TableName{Schema: target.Schema, Table: target.Table}
	onTables, _ := b.queryTexts(ctx, ownTableGrants, table.Schema, table.Table, table.History().Table, warehouse.CommentPrefix,
		b.workSchema, state.LogPrefix(table), target.ID())
	return slices.Concat(grants, onTables)
}
