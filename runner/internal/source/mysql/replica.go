package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const tolerableLag = 5 * time.Minute

// role is what a server says about its replication.
type role struct {
	readOnly bool
	// hidden says that the login may not see the channels.
	hidden   bool
	channels []channel
}

// channel is a replica's link to one primary.
type channel struct {
	running, byGTID bool
	lag             time.Duration
}

// lacksShowReplica matches the versions of MySQL before 8.0.22.
var lacksShowReplica = regexp.MustCompile(`^(?:5\.|8\.0\.(?:1?\d|2[01])\b)`)

func (d *dialect) askRole(ctx context.Context, session *sqldb.Session) (r role, err error) {
	settings, err := session.Query(ctx, "SELECT 1 FROM DUAL WHERE CONCAT(@@read_only) NOT IN ('0', 'OFF')")
	if unlessUntold(err) != nil {
		return r, err
	}
	r.readOnly = len(settings) > 0

	show := "SHOW REPLICA STATUS"
	if d.mariadb {
		show = "SHOW ALL SLAVES STATUS"
	} else if lacksShowReplica.MatchString(d.version) {
		show = "SHOW SLAVE STATUS"
	}
	rows, err := session.QueryNamed(ctx, show)
	r.hidden = hasCode(err, privilegeDenied)
	for _, row := range rows {
		r.channels = append(r.channels, channel{
			running: cmp.Or(row["Replica_IO_Running"], row["Slave_IO_Running"]) == "Yes" && cmp.Or(row["Replica_SQL_Running"], row["Slave_SQL_Running"]) == "Yes",
			byGTID:  row["Auto_Position"] != "0" && row["Using_Gtid"] != "No",
			lag:     time.Duration(sqldb.Number(cmp.Or(row["Seconds_Behind_Source"], row["Seconds_Behind_Master"]))) * time.Second,
		})
	}
	return r, unlessUntold(err)
}

func (r role) follows() bool { return r.readOnly || r.channels != nil }

// mayReplicate is false for a read-only server that is seen to have no primary.
func (r role) mayReplicate() bool { return r.channels != nil || r.readOnly && r.hidden }

// mayCatchUp is false for a replica that follows by file and has nothing left to apply. Nothing makes its GTIDs match its primary's.
func (r role) mayCatchUp() bool {
	if r.channels == nil {
		return r.readOnly
	}
	return slices.ContainsFunc(r.channels, func(c channel) bool { return c.byGTID || !c.running || c.lag > 0 })
}

func (r role) warnings() []source.Warning {
	var state string
	switch {
	case slices.ContainsFunc(r.channels, func(c channel) bool { return !c.running }):
		state = "is stopped, or has lost its primary"
	case slices.ContainsFunc(r.channels, func(c channel) bool { return c.lag > tolerableLag }):
		state = fmt.Sprintf("lags by over %.0f minutes", tolerableLag.Minutes())
	default:
		return nil
	}
	return []source.Warning{{Reason: api.ReasonStandbyLagging, Message: "the source is a replica that " + state +
		", so its rows may be out of date: look at SHOW REPLICA STATUS there, or read from the primary"}}
}

// checkRole says what the login lacks to tell whether a replica is current.
func (d *dialect) checkRole(ctx context.Context, session *sqldb.Session) (warnings []string, err error) {
	role, err := d.askRole(ctx, session)
	if err != nil || !role.readOnly || !role.hidden {
		return nil, err
	}
	privilege := "REPLICATION CLIENT"
	if d.mariadb {
		privilege = "SLAVE MONITOR"
	}
	return []string{fmt.Sprintf("the server is read-only, and the login may not see whether it is a replica that is stopped or lags: "+
		"run GRANT %s ON *.* TO %s", privilege, d.account)}, nil
}
