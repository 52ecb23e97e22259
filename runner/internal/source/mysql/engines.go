package mysql

import (
	"cmp"
	"context"
	"fmt"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// checkEngines warns of tables that have no snapshots, as far as the login can see.
func (d *dialect) checkEngines(ctx context.Context, session *sqldb.Session, request sqldb.Request, search *lineage) ([]source.Warning, error) {
	if search.engine != "" {
		return []source.Warning{sqldb.NoSnapshot(request.Relation, fmt.Sprintf("%s is a %s table", search.table, search.engine),
			"run ALTER TABLE "+d.Traits().Qualify(search.table)+" ENGINE=InnoDB")}, nil
	}
	if !search.hidden {
		return nil, nil
	}
	why, err := lacksSnapshot(ctx, session, withoutRunning("SELECT 1 FROM "+d.Traits().Qualify(request.Relation)))
	if why == "" {
		return nil, err
	}
	return []source.Warning{sqldb.NoSnapshot(request.Relation, why, "run ALTER TABLE ... ENGINE=InnoDB on its MyISAM and Aria tables")}, err
}

// lacksSnapshot learns the engines of a query's tables from the transaction that the query opens, which takes no privilege.
func lacksSnapshot(ctx context.Context, session *sqldb.Session, query string) (why string, err error) {
	if err = session.Exec(ctx, "SET autocommit = 0"); err == nil {
		_, err = session.Query(ctx, query)
	}
	if err == nil {
		err = session.Exec(ctx, "SET TRANSACTION READ ONLY")
	}
	switch {
	case err == nil:
		why = "it reads no InnoDB table"
	case hasCode(err, inTransaction):
		if err = session.Exec(ctx, "SAVEPOINT probe"); hasCode(err, noSavepoints) {
			why, err = "it reads an Aria table", nil
		}
	}
	return why, cmp.Or(err, session.Exec(ctx, "SET autocommit = 1"))
}
