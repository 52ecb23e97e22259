package sqlserver

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// waiters counts those who wait for any session of the holder's process: a lock lasts only as long as its query, so
// that of a range is not the first session's too. Unlike dm_exec_requests, this view refuses a login that may not see all.
const waiters = `SELECT COUNT(*) FROM sys.dm_os_waiting_tasks w
JOIN sys.dm_exec_sessions b ON b.session_id = w.blocking_session_id
JOIN sys.dm_exec_sessions h ON h.host_name = b.host_name AND h.host_process_id = b.host_process_id AND h.login_name = b.login_name
WHERE h.session_id = @p1 AND w.wait_type LIKE 'LCK%' AND w.session_id <> w.blocking_session_id`

const deniedInDatabase = 262

// deniedState has the errors of a login that may not see the server's state.
var deniedState = []int{deniedInDatabase, 297, 300, 371}

func (d *dialect) Blocks(ctx context.Context, session *sqldb.Session, holder string) (bool, error) {
	row, err := session.QueryRow(ctx, waiters, sqldb.Number(holder))
	if grant := d.stateGrant(err); grant != "" {
		_, says := readError(err)
		return false, fault.Granting(fault.New(api.ReasonPermissionDenied, "the login may not see who waits for a lock (%s): remove source.yieldAfter", says), grant)
	}
	return err == nil && row[0] != "0", err
}

// stateGrant returns the cure for an error of a login that may not see the server's state, and nothing for any other.
func (d *dialect) stateGrant(err error) string {
	codes, _ := readError(err)
	switch {
	case !slices.ContainsFunc(codes, func(code int) bool { return slices.Contains(deniedState, code) }):
		return ""
	case !d.about.azure:
		return d.inDatabase("master", "GRANT VIEW SERVER STATE TO "+quote(d.about.login))
	case slices.Contains(codes, deniedInDatabase):
		return "GRANT VIEW DATABASE STATE TO " + quote(d.about.user)
	}
	// The small tiers and elastic pools share a server. No statement there can reach another database.
	return "/* in database master */ ALTER SERVER ROLE ##MS_ServerStateReader## ADD MEMBER " + quote(d.about.login)
}
