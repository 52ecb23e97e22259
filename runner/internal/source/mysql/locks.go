package mysql

import (
	"context"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// touch is a query that takes the same locks as a read.
func (d *dialect) touch(request sqldb.Request) string {
	query := "SELECT 1 FROM " + d.Traits().Qualify(request.Relation)
	if request.Condition != "" {
		query += " WHERE " + request.Condition
	}
	return query
}

// holder names the session by its server, and by a condition that asks for every lock of its transaction.
func (d *dialect) holder(session *sqldb.Session) string {
	locks := []string{"FALSE"}
	if session.InTransaction() {
		for _, query := range d.locked {
			locks = append(locks, "EXISTS ("+query+")")
		}
	}
	return d.server + "\n" + strings.Join(locks, " AND ")
}

// Blocks asks for the locks that the holder has, as an application's SELECT would. Those are shared, so it has to wait only if a statement
// that waits for the holder is ahead of it. The servers' tables of locks would take a privilege, and on MariaDB a restart or a plugin too.
func (d *dialect) Blocks(ctx context.Context, session *sqldb.Session, holder string) (bool, error) {
	server, locks, _ := strings.Cut(holder, "\n")
	if server != d.server {
		return false, fault.New(api.ReasonSourceFailed, "a second connection has reached another server than the read's: name one server in Secret %q", d.secret)
	}
	limit := "SET STATEMENT lock_wait_timeout = 0 FOR SELECT"
	if !d.mariadb { // It waits for a second at least.
		limit = "SELECT /*+ SET_VAR(lock_wait_timeout = 1) */"
	}
	_, err := session.Query(ctx, limit+" CONNECTION_ID() FROM DUAL WHERE "+locks) // No cache answers for that function.
	switch {
	case hasCode(err, lockWaitTimeout, deadlock):
		return true, nil
	case hasCode(err, collationMixes...): // That comes after the locks.
		return false, nil
	}
	return false, err
}
