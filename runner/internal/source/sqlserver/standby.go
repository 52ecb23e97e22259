package sqlserver

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const tolerableLagMinutes = 5

// standing is how far a replica has come, and what is amiss with it.
type standing struct {
	position position.Observed
	warnings []source.Warning
	// cure is set once the login has been refused, so that a session asks only once.
	cure string
}

// replicaState measures a lag only while there is log to redo, since an idle primary sends none:
// by how long the redo has stood still, and by how long it will take.
const replicaState = `SELECT CONVERT(nvarchar(36), group_database_id), last_commit_lsn, is_primary_replica,
  CASE WHEN is_suspended = 1 OR synchronization_state = 0 THEN 1 ELSE 0 END,
  CASE WHEN redo_queue_size > 0 THEN DATEDIFF(minute, last_redone_time, last_received_time) END, redo_queue_size / NULLIF(redo_rate, 0) / 60
FROM sys.%s WHERE is_local = 1 AND database_id = DB_ID()`

func (d *dialect) replicaQuery() string {
	if d.about.azure {
		return fmt.Sprintf(replicaState, "dm_database_replica_states")
	}
	return fmt.Sprintf(replicaState, "dm_hadr_database_replica_states")
}

// observe asks only between transactions, so what it has last been told holds for all the relations of one.
// It ignores any error: if the connection is lost, the next query says so.
func (d *dialect) observe(ctx context.Context, session *sqldb.Session) {
	if !d.about.replicated && !d.about.azure || session.InTransaction() || d.standing.cure != "" {
		return
	}
	row, err := session.QueryRow(ctx, d.replicaQuery())
	d.standing = standing{cure: d.stateGrant(err)}
	if err != nil {
		return
	}
	group, secondary, stopped, lag := row[0], row[2] == "0", row[3] == "1", max(sqldb.Number(row[4]), sqldb.Number(row[5]))
	if block := logBlock(row[1]); block != 0 && group != "" {
		// The server cannot name the position of a snapshot, which begins with its first read.
		before := position.Position{Streams: map[string]uint64{"sqlserver:" + strings.ToLower(group): block}}
		d.standing.position = position.Observed{From: before, To: before, Standby: secondary || d.about.readOnly}
	}
	switch {
	case secondary && stopped:
		d.standing.warnings = lagging("gets no changes from its primary", "resume its data movement")
	case secondary && lag > tolerableLagMinutes:
		d.standing.warnings = lagging(fmt.Sprintf("is about %d minutes behind its primary", lag), "find what holds up its redo")
	}
}

func lagging(state, cure string) []source.Warning {
	return []source.Warning{{Reason: api.ReasonStandbyLagging, Message: fmt.Sprintf(
		"the source is a secondary replica that %s, so its rows may be old: %s, or read from the primary", state, cure)}}
}

// logBlock fits an LSN into 64 bits, or returns 0 if there is none. Its 25 digits are a log file, a block, and a record, which is dropped.
func logBlock(lsn string) uint64 {
	const blockDigits, recordDigits = 10, 5
	split := len(lsn) - blockDigits - recordDigits
	if split < 1 {
		return 0
	}
	file, fileErr := strconv.ParseUint(lsn[:split], 10, 32)
	block, blockErr := strconv.ParseUint(lsn[split:split+blockDigits], 10, 32)
	if fileErr != nil || blockErr != nil || file == math.MaxUint32 {
		return 0
	}
	return file<<32 | block
}

func (d *dialect) checkStandby(ctx context.Context, session *sqldb.Session) []string {
	if !d.about.readOnly {
		return nil
	}
	if d.observe(ctx, session); d.standing.cure == "" {
		return nil
	}
	return []string{"the source is a secondary replica, and the login may not see how far that has come, " +
		"so a run will not notice if it lags or is behind the last: run " + d.standing.cure}
}
