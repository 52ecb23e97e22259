//go:build servers

package sqlserver

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

func TestRealServer(t *testing.T) {
	url := os.Getenv("VIEWSYNC_TEST_SQLSERVER")
	require.NotEmpty(t, url, "set VIEWSYNC_TEST_SQLSERVER to the connection string of an administrator, on a server that holds nothing of value")
	admin, err := parse(source.Credentials{URL: url})
	require.NoError(t, err)
	open := func() *sql.DB {
		db := sql.OpenDB(mssql.NewConnectorConfig(admin.config))
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		return db
	}

	name, password := testenv.NewName(), rand.Text()+"a!"
	master := &sourcetest.Real{Admin: open()}
	master.Administer(t, "CREATE DATABASE "+name)
	master.Administer(t, "ALTER DATABASE "+name+" SET ALLOW_SNAPSHOT_ISOLATION ON")
	master.Administer(t, fmt.Sprintf("CREATE LOGIN %s WITH PASSWORD = '%s', DEFAULT_DATABASE = %[1]s", name, password))
	master.Administer(t, "GRANT VIEW SERVER STATE TO "+name)
	t.Cleanup(func() {
		master.Administer(t, "ALTER DATABASE "+name+" SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
		master.Administer(t, "DROP DATABASE "+name+"; DROP LOGIN "+name)
	})

	admin.config.Database = name
	sessions := " FROM sys.dm_exec_sessions WHERE login_name = '" + name + "'"
	server := &sourcetest.Real{
		Admin: open(), SceneSchema: "scene", Login: source.Credentials{URL: url, Username: name, Password: password},
		New: func(credentials source.Credentials) (source.Source, error) {
			login := admin
			login.config.User, login.config.Password = credentials.Username, credentials.Password
			return sqldb.New(login.server("db"), &dialect{}), nil
		},
		Active: "SELECT session_id" + sessions + " AND status = 'running'", Kills: "SELECT CONCAT('KILL ', session_id)" + sessions,
	}
	server.Load(t, "LOGIN_HERE", name)
	server.CreateTypes(t, types, "reader")
	runSuite(t, server)
}
