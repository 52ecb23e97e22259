package testenv

import (
	"context"
	"errors"
	"fmt"
)

// StartReplica starts a server that follows what happens to one empty database from now on.
func (m *MySQL) StartReplica(ctx context.Context, sandbox *Sandbox, database string) (*MySQL, error) {
	replica, err := StartMySQL(ctx, sandbox, m.Flavor, "--replicate-wild-do-table="+database+".%", "--relay-log=relay")
	if err != nil {
		return nil, err
	}
	from, err := m.gtids(ctx)
	if err != nil {
		return nil, err
	}
	follow := "SET GLOBAL gtid_slave_pos = '%s'; " +
		"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'admin', MASTER_PASSWORD = '%s', MASTER_USE_GTID = slave_pos"
	if m.Flavor == FlavorMySQL {
		follow = "SET GLOBAL gtid_purged = '%s'; " +
			"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = 'admin', SOURCE_PASSWORD = '%s', SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1"
	}
	return replica, replica.Exec(ctx, "", "SET sql_log_bin = 0; CREATE DATABASE "+database+"; "+fmt.Sprintf(follow, from, m.Port, m.Password)+"; START REPLICA")
}

// CatchUp waits until a replica has all that its primary has now.
func (m *MySQL) CatchUp(ctx context.Context, primary *MySQL) error {
	wanted, err := primary.gtids(ctx)
	if err != nil {
		return err
	}
	wait := map[Flavor]string{FlavorMariaDB: "MASTER_GTID_WAIT", FlavorMySQL: "WAIT_FOR_EXECUTED_GTID_SET"}[m.Flavor]
	outcome, err := m.value(ctx, fmt.Sprintf("SELECT %s('%s', 60)", wait, wanted))
	if err == nil && outcome != "0" {
		return errors.New("the replica did not catch up in a minute")
	}
	return err
}

func (m *MySQL) gtids(ctx context.Context) (string, error) {
	return m.value(ctx, "SELECT @@GLOBAL."+map[Flavor]string{FlavorMariaDB: "gtid_binlog_pos", FlavorMySQL: "gtid_executed"}[m.Flavor])
}

func (m *MySQL) value(ctx context.Context, query string) (value string, err error) {
	db, err := m.Open("")
	if err != nil {
		return "", err
	}
	err = db.QueryRowContext(ctx, query).Scan(&value)
	return value, errors.Join(err, db.Close())
}
