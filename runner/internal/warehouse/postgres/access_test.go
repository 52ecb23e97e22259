package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func TestAModelIsNotRemadeWithoutWhatLimitsItsReaders(t *testing.T) {
	t.Parallel()
	// SECURITY LABEL takes a provider's library, and writes just this.
	const label = "INSERT INTO pg_seclabel VALUES ('shop.m'::regclass, 'pg_class'::regclass, 1, 'anon', 'MASKED WITH VALUE NULL')"
	d := newDatabase(t)
	w, name := d.open(), nameOf("shop", "m")
	for _, tc := range []struct {
		wasView, isView bool
		protect, lost   string
	}{
		{false, false, label, "a security label"},
		{true, true, label, "a security label"},
		{false, true, "ALTER TABLE shop.m ENABLE ROW LEVEL SECURITY", "row security"},
		{true, false, "ALTER VIEW shop.m SET (security_barrier = on)", "security_barrier"},
		{true, false, "ALTER VIEW shop.m SET (security_invoker)", "security_invoker"},
		{true, false, "ALTER VIEW shop.m SET (security_barrier = off, check_option = local)", ""},
		{true, true, "ALTER VIEW shop.m SET (security_barrier)", ""},
		{false, false, "ALTER TABLE shop.m ENABLE ROW LEVEL SECURITY, SET (fillfactor = 50)", ""},
	} {
		_, err := w.Define(t.Context(), warehouse.Definition{Name: name, IsView: tc.wasView, Query: "SELECT relpages AS old FROM pg_class"})
		require.NoError(t, err)
		d.admin(tc.protect)
		const protection = "SELECT concat(relrowsecurity, 'security_barrier=true' = ANY (reloptions) OR NULL) FROM pg_class WHERE oid = 'shop.m'::regclass"
		before, old := d.admin(protection), &warehouse.Object{Name: name, IsView: tc.wasView}
		_, err = w.Define(t.Context(), warehouse.Definition{Name: name, IsView: tc.isView, Query: "SELECT 'a' AS new", Replaces: old})
		if tc.lost == "" {
			require.NoError(t, err, tc.protect)
			old.IsView = tc.isView
		} else {
			require.ErrorContains(t, err, "("+tc.lost+")")
			require.Equal(t, api.ReasonSchemaRefused, fault.Reason(err))
		}
		require.Equal(t, before, d.admin(protection), tc.protect)
		d.admin("DROP " + warehouse.Kind(old.IsView) + " shop.m")
	}
}
