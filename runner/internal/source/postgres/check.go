package postgres

import (
	"context"
	"fmt"

	"github.com/viewsync/viewsync/internal/names"
)

const riskySettings = `
SELECT pg_is_in_recovery() AND current_setting('max_standby_streaming_delay') <> '-1', current_setting('max_standby_streaming_delay'),
  current_setting('hot_standby_feedback'), current_setting('statement_timeout')`

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (warnings []string, err error) {
	if err := s.Connect(ctx); err != nil {
		return nil, err
	}
	rows, err := s.query(ctx, riskySettings)
	if err != nil {
		return nil, s.explain(ctx, err, names.Relation{Schema: "pg_catalog", Name: "pg_settings"})
	}
	cancels, delay, feedback, timeout := rows[0][0] == "t", rows[0][1], rows[0][2], rows[0][3]
	if cancels && feedback == "off" {
		warnings = append(warnings, fmt.Sprintf("this is a standby, which cancels a read that holds up its replay for %s: "+
			"turn on hot_standby_feedback, or raise max_standby_streaming_delay", delay))
	}
	if timeout != "0" {
		warnings = append(warnings, fmt.Sprintf("a read that takes over %s is cancelled: if one may, run ALTER ROLE %s SET statement_timeout = 0",
			timeout, names.Quote(s.server.User())))
	}
	if s.conn.ParameterStatus("server_encoding") == "UTF8" {
		return warnings, nil
	}
	all, err := s.list(ctx, "")
	if all.incomplete {
		warnings = append(warnings, s.aboutOddNames())
	}
	return warnings, err
}
