package postgres

import (
	"context"
	"errors"
	"strconv"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// copyGrants gives the statements that grant on a new table or view what is granted on an old one.
	// They first revoke what default privileges have granted, which someone may have taken from the old one.
	copyGrants = `
WITH old AS (SELECT * FROM pg_class WHERE oid = to_regclass($1)), new AS (SELECT * FROM pg_class WHERE oid = to_regclass($2)),
granted AS (
  SELECT '' AS columns, (aclexplode(relacl)).* FROM old
  UNION ALL
  SELECT format('(%I)', a.attname), (aclexplode(a.attacl)).* FROM old JOIN pg_attribute a ON a.attrelid = old.oid AND NOT a.attisdropped
  WHERE a.attname IN (SELECT attname FROM pg_attribute, new WHERE attrelid = new.oid))
SELECT statement FROM (
  SELECT 1, format('ALTER TABLE %s OWNER TO %s', $2, old.relowner::regrole) FROM old, new WHERE old.relowner <> new.relowner
  UNION ALL
  SELECT DISTINCT 2, format('REVOKE ALL ON %s FROM %s', $2, COALESCE(NULLIF(grantee, 0)::regrole::text, 'PUBLIC'))
  FROM old, new, aclexplode(new.relacl) WHERE grantee NOT IN (old.relowner, new.relowner)
  UNION ALL
  SELECT 3, format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, $2, COALESCE(NULLIF(grantee, 0)::regrole::text, 'PUBLIC'),
    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
  FROM old, granted WHERE grantee <> old.relowner
  UNION ALL
  SELECT 4, format('ALTER VIEW %s SET (%s)', $2, array_to_string(reloptions, ', ')) FROM old WHERE relkind = 'v' AND reloptions IS NOT NULL
) AS steps (step, statement) ORDER BY step`

	// readPolicies gives the statements that made the row security of a table.
	readPolicies = `
SELECT format('ALTER TABLE %s %s ROW LEVEL SECURITY', $1::text, verb)
FROM pg_class, LATERAL (VALUES ('ENABLE', relrowsecurity), ('FORCE', relforcerowsecurity)) AS v (verb, applies) WHERE oid = to_regclass($1) AND applies
UNION ALL
SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', policyname, $1, permissive, cmd,
  (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) role), 'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
FROM pg_policies WHERE format('%I.%I', schemaname, tablename) = (
  SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = to_regclass($1))`

	// lostProtection names what hides part of a table or a view, and would not pass to a new one. Only its provider can set a
	// label. The rest is lost if the second argument says that the kind changes.
	lostProtection = `
SELECT 'a security label' FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = to_regclass($1)
UNION
SELECT 'row security' FROM pg_class WHERE oid = to_regclass($1) AND relrowsecurity AND $2::bool
UNION
SELECT option_name FROM pg_class, pg_options_to_table(reloptions) WHERE oid = to_regclass($1) AND $2::bool
  AND CASE WHEN option_name IN ('security_barrier', 'security_invoker') THEN option_value::bool END
ORDER BY 1`
)

// refuseLostProtection holds for a change of kind too. That copies no grant, but default privileges and pg_read_all_data let readers in.
func (b *backend) refuseLostProtection(ctx context.Context, old warehouse.Object, changesKind bool) error {
	lost, err := b.queryTexts(ctx, lostProtection, old.SQL, strconv.FormatBool(changesKind))
	if err != nil || len(lost) == 0 {
		return err
	}
	return fault.New(api.ReasonSchemaRefused, "%s has to be made anew, and would lose what limits its readers (%s): "+
		"remove that, run again, and protect the new one", old.SQL, names.List(lost))
}

// copyAccess gives a draft the grants of the old one. It returns the statements for the policies, which have to wait until
// the draft has the old name, since their conditions may use that.
func (b *backend) copyAccess(ctx context.Context, old, draft warehouse.Name) (policies []string, err error) {
	grants, err := b.queryTexts(ctx, copyGrants, old.SQL, draft.SQL)
	if err != nil {
		return nil, err
	}
	if err := b.ddl(ctx, grants...); err != nil {
		return nil, err
	}
	return b.queryTexts(ctx, readPolicies, old.SQL)
}

// restorePolicies fails if one no longer fits, since the grants without it would show what it hid.
func (b *backend) restorePolicies(ctx context.Context, table warehouse.Name, policies []string) error {
	err := b.ddl(ctx, policies...)
	if server, ok := errors.AsType[warehouse.ServerError](err); ok && server.Cause != warehouse.Interrupted {
		return fault.New(api.ReasonSchemaRefused, "%s has to be made anew, and one of its policies does not fit its new columns (%s): "+
			"change or drop the policy, and run again", table.SQL, server.Message)
	}
	return err
}
