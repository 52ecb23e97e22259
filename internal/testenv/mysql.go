package testenv

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"

	"github.com/go-sql-driver/mysql"
)

// Flavor is MariaDB or MySQL.
type Flavor string

// The flavors.
const (
	FlavorMariaDB Flavor = "MariaDB"
	FlavorMySQL   Flavor = "MySQL"
)

// mysqlZone is the zone that such a server runs in. Its clocks show one hour of each year twice.
const mysqlZone = "Europe/Berlin"

// MySQL is a MariaDB or MySQL server on loopback that asks for passwords and offers TLS.
type MySQL struct {
	Flavor   Flavor
	Port     int
	Socket   string
	Password string
	Certificates
}

// StartMySQL starts a new server, which ends with the sandbox. Options are added to its command line.
func StartMySQL(ctx context.Context, sandbox *Sandbox, flavor Flavor, options ...string) (*MySQL, error) {
	server := &MySQL{Flavor: flavor, Password: rand.Text()}
	files, err := server.makeCertificates()
	if err != nil {
		return nil, err
	}
	files["init.sql"] = fmt.Appendf(nil, "SET sql_log_bin = 0;\nCREATE USER admin IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"+
		"DROP USER IF EXISTS root@localhost, root@'127.0.0.1', root@'::1';\n", server.Password)
	home := filepath.Join(sandbox.Dir, NewName())
	if err := writeOwned(home, os.Geteuid(), files); err != nil {
		return nil, err
	}
	server.Socket = filepath.Join(home, "data", "socket")
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	common := []string{"--no-defaults", "--user=" + self.Username, "--datadir=" + filepath.Join(home, "data"), "--tmpdir=" + home, "--skip-name-resolve"}

	name, installer, install, own := "mariadbd", "mariadb-install-db", []string{"--skip-test-db", "--force"}, []string{"--innodb-flush-method=nosync"}
	if flavor == FlavorMySQL {
		name, installer, install = "mysqld", "mysqld", []string{"--initialize-insecure", "--innodb-flush-method=nosync"}
		own = append(own, "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency")
	}
	if installer, err = Tool(ctx, installer); err != nil {
		return nil, err
	}
	if output, err := exec.CommandContext(ctx, installer, append(common, install...)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", installer, err, output)
	}

	program, err := Tool(ctx, name)
	if err != nil {
		return nil, err
	}
	if server.Port, err = FreePort(ctx); err != nil {
		return nil, err
	}
	own = append(own, "--bind-address=127.0.0.1", fmt.Sprint("--port=", server.Port), "--socket=socket", "--init-file="+filepath.Join(home, "init.sql"),
		"--ssl-cert="+filepath.Join(home, "tls.crt"), "--ssl-key="+filepath.Join(home, "tls.key"), "--ssl-ca="+filepath.Join(home, "client.crt"),
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0", "--skip-innodb-doublewrite", "--skip-performance-schema",
		fmt.Sprint("--server-id=", server.Port), "--log-bin=log", "--sync-binlog=0", "--binlog-format=ROW", "--log-bin-trust-function-creators")
	command := exec.CommandContext(context.WithoutCancel(ctx), program, append(append(common, own...), options...)...)
	command.Env = append(os.Environ(), "TZ="+mysqlZone)
	return server, sandbox.serve(ctx, filepath.Base(home), command, func(ctx context.Context) error { return server.Exec(ctx, "", "DO 0") })
}

// URL returns the administrator's connection string for a database.
func (m *MySQL) URL(database string) string { return m.URLFor("admin", m.Password, database) }

// URLFor returns a login's connection string, without TLS.
func (m *MySQL) URLFor(user, password, database string) string {
	return fmt.Sprintf("mysql://%s:%s@127.0.0.1:%d/%s?ssl-mode=DISABLED", user, password, m.Port, database)
}

// Open returns one session of the administrator's, which takes several statements at a time.
func (m *MySQL) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Addr, config.User, config.Passwd, config.DBName = fmt.Sprint("127.0.0.1:", m.Port), "admin", m.Password, database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(1)
	return db, nil
}

// Exec runs statements as the administrator.
func (m *MySQL) Exec(ctx context.Context, database, statements string) error {
	db, err := m.Open(database)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statements)
	return errors.Join(err, db.Close())
}
