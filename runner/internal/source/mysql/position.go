package mysql

import (
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// These give no row where GTIDs say nothing about the data: on a reader of shared storage, such as Aurora's, and in Galera, whose nodes each count their own.
const (
	mysqlGTIDs   = "SELECT @@GLOBAL.gtid_executed, @@server_uuid FROM DUAL WHERE NOT @@innodb_read_only"
	mariadbGTIDs = `SELECT @@GLOBAL.gtid_slave_pos, @@GLOBAL.gtid_binlog_pos FROM DUAL WHERE NOT @@innodb_read_only
AND NOT EXISTS (SELECT 1 FROM information_schema.GLOBAL_VARIABLES WHERE VARIABLE_NAME = 'WSREP_ON' AND VARIABLE_VALUE = 'ON')`
)

// observe returns how far the server has come. To leaves out what a replica has written itself, which its primary and its siblings never get.
func (d *dialect) observe(ctx context.Context, session *sqldb.Session, role role) (position.Observed, error) {
	query := mysqlGTIDs
	if d.mariadb {
		query = mariadbGTIDs
	}
	rows, err := session.Query(ctx, query)
	if len(rows) == 0 {
		return position.Observed{}, unlessUntold(err)
	}

	var all, replicated map[string]uint64
	if row := rows[0]; d.mariadb {
		all, replicated = parseDomains(row[0]+","+row[1]), parseDomains(row[0])
		if role.mayReplicate() { // Its own writes take numbers of its primary's domain, and would hide what it lacks.
			maps.Copy(all, replicated)
		}
	} else {
		all = parseGTIDSet(row[0])
		replicated = maps.Clone(all)
		maps.DeleteFunc(replicated, func(stream string, _ uint64) bool { return strings.HasPrefix(stream, row[1]) })
	}
	observed := position.Observed{From: position.Position{Streams: all}, To: position.Position{Streams: all}, Standby: role.mayCatchUp()}
	if role.follows() {
		observed.To.Streams = replicated
	}
	return observed, nil
}

// unlessUntold drops the error of a server that won't tell, for want of a privilege or because it only speaks MySQL's protocol.
func unlessUntold(err error) error {
	if codes, _ := readError(err); codes != nil {
		return nil
	}
	return err
}

// parseGTIDSet reads MySQL's uuid:1-5:9:tag:1-2,uuid:1. It takes the highest number and not the count,
// since a replica that began from a dump may lack the early ones for good.
func parseGTIDSet(text string) map[string]uint64 {
	streams := map[string]uint64{}
	for origin := range strings.SplitSeq(text, ",") {
		parts := strings.Split(strings.TrimSpace(origin), ":")
		stream := parts[0]
		for _, part := range parts[1:] {
			if last, err := strconv.ParseUint(part[strings.IndexByte(part, '-')+1:], 10, 64); err == nil {
				streams[stream] = max(streams[stream], last)
			} else {
				stream = parts[0] + ":" + part
			}
		}
	}
	return streams
}

// parseDomains reads MariaDB's domain-server-number,domain-server-number. A domain's numbers go on rising after a failover.
func parseDomains(text string) map[string]uint64 {
	streams := map[string]uint64{}
	for gtid := range strings.SplitSeq(text, ",") {
		parts := strings.Split(strings.TrimSpace(gtid), "-")
		if number, err := strconv.ParseUint(parts[len(parts)-1], 10, 64); err == nil {
			stream := "domain " + parts[0]
			streams[stream] = max(streams[stream], number)
		}
	}
	return streams
}
