package postgres_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/postgres"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

var (
	sandbox *testenv.Sandbox
	running *testenv.Postgres
)

func TestMain(m *testing.M) {
	testenv.Main(m, func(_ context.Context, own *testenv.Sandbox, server *testenv.Postgres) error {
		sandbox, running = own, server
		return nil
	})
}

func TestContract(t *testing.T) {
	admin, err := sql.Open("pgx", running.URL("postgres"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, admin.Close()) })
	password := rand.Text()
	server := &sourcetest.Real{
		Admin: admin, New: postgres.New, Login: source.Credentials{URL: running.URLFor("reader", password, "postgres")}, SceneSchema: "scene",
		Active: "SELECT pid FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active'",
		Kills:  "SELECT format('SELECT pg_terminate_backend(%s, 1000)', pid) FROM pg_stat_activity WHERE usename = 'reader'",
	}
	server.Load(t, "PASSWORD_HERE", password)
	sourcetest.Run(t, server)

	server.Administer(t, "GRANT SELECT (id, bin) ON scene.stock_rows TO reader")
	partly := sourcetest.NewClient(t, server).Snapshot("stock_rows", "bin = 1")
	require.Equal(t, "3", partly.MustValue("SELECT sum(id) FROM stock_rows"), "with grants on only some columns")

	catalog, err := sourcetest.NewClient(t, server).List(t.Context())
	require.NoError(t, err)
	require.Subset(t, catalog, []source.Listed{
		{Relation: names.Relation{Schema: "scene", Name: "broken"}, Kind: source.MaterializedView},
		{Relation: names.Relation{Schema: "scene", Name: "split"}, Kind: source.Table},
		{Relation: names.Relation{Schema: "scene", Name: "split_1"}, Kind: source.Table, Internal: true},
		{Relation: names.Relation{Schema: "pg_catalog", Name: "pg_class"}, Kind: source.Table, Unqualified: true, Internal: true},
	})
}
