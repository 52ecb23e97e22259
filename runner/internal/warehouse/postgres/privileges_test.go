package postgres

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

const withoutCreate = "REVOKE CREATE ON DATABASE <role> FROM <role>;"

func (d *database) applyGrants(err error) {
	d.Helper()
	requireFault(d, err, api.ReasonPermissionDenied)
	require.NotEmpty(d, fault.Grants(err), err.Error())
	d.admin(strings.Join(fault.Grants(err), ";"))
}

func TestTheGrantsOfACheckCureIt(t *testing.T) {
	for name, setUp := range map[string]string{
		"no schemas":        withoutCreate,
		"another's schemas": withoutCreate + "CREATE SCHEMA shop; CREATE SCHEMA _viewsync; GRANT USAGE ON SCHEMA shop TO <role>",
		"another's state":   "CREATE SCHEMA _viewsync AUTHORIZATION <role>; CREATE TABLE _viewsync.state (" + stateColumns + ")",
		"a read-only login": "ALTER ROLE <role> SET default_transaction_read_only = on",
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			d.admin(setUp)
			check := func() error {
				w := d.open()
				return errors.Join(w.Check(t.Context(), home.WorkSchema, true), w.Check(t.Context(), home.Table.Schema, false))
			}
			d.applyGrants(check())
			require.NoError(t, check())
			require.NoError(t, d.load(d.open(), amounts, "1"))
		})
	}
}

func TestTheGrantsOfAFailedRunCureIt(t *testing.T) {
	for name, setUp := range map[string]string{
		"nothing is left":      withoutCreate + "DROP SCHEMA shop, _viewsync CASCADE",
		"all is another's":     withoutCreate + "REASSIGN OWNED BY <role> TO postgres",
		"it may only write":    "ALTER TABLE shop.orders OWNER TO postgres; GRANT ALL ON shop.orders TO <role>",
		"it has lost its own":  "REVOKE DELETE ON shop.orders FROM <role>",
		"row security applies": "ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			require.NoError(t, d.load(d.open(), amounts, "1"))
			d.admin(setUp)
			d.applyGrants(d.load(d.open(), texts, "two"))
			require.NoError(t, d.load(d.open(), texts, "two"))
			d.requireAmounts("two")
		})
	}
}
