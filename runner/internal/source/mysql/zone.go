package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// zoneIsUTC tries a day in winter and one in summer, since the name of the system's zone says little.
const zoneIsUTC = "UNIX_TIMESTAMP('2030-01-01') = 1893456000 AND UNIX_TIMESTAMP('2030-07-01') = 1909094400"

var (
	// plainDefinition only picks, joins and compares columns, and so means the same in every zone.
	plainDefinition = regexp.MustCompile("(?i)^(?:`[^`]*`|[\\s.,()<>=]|\\b(?:\\d{1,3}|" +
		"select|distinct|as|from|left|join|on|where|and|or|not|is|null|in|union|all|group|order|by|desc)\\b)*$")
	readsTheClock = regexp.MustCompile(`(?i)\b(?:now|sysdate|cur(?:date|time|rent_\w+)|local(?:time|timestamp)|from_unixtime|unix_timestamp)\b`)
)

// zoneChoice keeps the session's own zone where it can, or a view that groups by day would give other numbers than its users see.
// But a TIMESTAMP comes as a time of day, and even UNIX_TIMESTAMP of a view's is an hour off where clocks go back.
type zoneChoice struct {
	dialect *dialect
	session *sqldb.Session
	request sqldb.Request
	// plain says that the relation means the same in every zone.
	plain bool
	// changed says that the session has gone to UTC.
	changed bool
}

func (z *zoneChoice) forVisible(ctx context.Context, columns []sqldb.Column) ([]source.Warning, error) {
	visible := slices.DeleteFunc(slices.Clone(columns), func(column sqldb.Column) bool { return column.Visibility != schema.Visible })
	warnings, err := z.forSelected(ctx, visible)
	if z.changed {
		return warnings, err
	}
	return nil, z.session.Exec(ctx, "SET time_zone = ?", z.dialect.zone)
}

// forSelected lets an invisible TIMESTAMP change the zone only once it is read.
func (z *zoneChoice) forSelected(ctx context.Context, columns []sqldb.Column) ([]source.Warning, error) {
	var instants []string
	for _, column := range columns {
		if column.Natural.Kind == landing.Instant {
			instants = append(instants, column.Name)
		}
	}
	if instants == nil || z.dialect.inUTC || z.changed {
		return nil, nil
	}
	z.changed = true

	var warnings []source.Warning
	filtersByTime := readsTheClock.MatchString(z.request.Condition) || slices.ContainsFunc(instants, func(name string) bool {
		return strings.Contains(strings.ToLower(z.request.Condition), strings.ToLower(name))
	})
	if !z.plain || filtersByTime {
		warnings = append(warnings, source.Warning{Reason: api.ReasonSourceWarned, Message: fmt.Sprintf("%s is read in UTC and not in the server's zone, "+
			"since column %q is a TIMESTAMP. Days, hours and NOW() in the view or its where may differ from what its users see: cast that column to DATETIME "+
			"in the view to keep the zone, or add time_zone=+00:00 to the connection string if UTC is right", z.request.Relation, instants[0])})
	}
	return warnings, z.session.Exec(ctx, "SET time_zone = '+00:00'")
}
