package postgres

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const password = "not-for-messages"

var (
	server    *testenv.Postgres
	secretRef = api.SecretKeyRef{Name: "warehouse", Key: "url"}
	home      = api.Location{WorkSchema: "_viewsync", Table: api.TableName{Schema: "shop", Table: "orders"}}
)

func TestMain(m *testing.M) {
	testenv.Main(m, func(_ context.Context, _ *testenv.Sandbox, started *testenv.Postgres) error {
		server = started
		return nil
	})
}

// database has a role of its own name, which may create schemas in it and nothing else.
type database struct {
	*testing.T
	name     string
	timeouts timeouts
}

func newDatabase(t *testing.T) *database {
	d := &database{T: t, name: server.NewDatabase(t, ""), timeouts: defaultTimeouts}
	d.admin("CREATE ROLE " + d.name + " LOGIN PASSWORD '" + password + "'; GRANT CREATE ON DATABASE " + d.name + " TO " + d.name)
	return d
}

func (d *database) admin(statements string) {
	d.Helper()
	require.NoError(d, server.Exec(d.Context(), d.name, statements))
}

func optionsFor(url string) Options {
	return Options{SecretRef: secretRef, Secret: map[string][]byte{"url": []byte(url)}, WorkSchema: home.WorkSchema}
}

func (d *database) open() *warehouse.Warehouse {
	w, err := open(d.Context(), optionsFor(server.URLFor(d.name, password, d.name)), d.timeouts)
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, w.Close()) })
	return w
}
