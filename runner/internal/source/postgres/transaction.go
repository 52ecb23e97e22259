package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// begin fixes how values are printed. It leaves TimeZone alone, since a view
// that groups instants by day would give other numbers than its users see.
// The transaction has to sit idle while the warehouse works, so the server is asked to look for a dead runner instead.
const begin = `
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex;
SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL tcp_keepalives_idle = 60;
SET LOCAL tcp_keepalives_interval = 10;
SET LOCAL tcp_keepalives_count = 5`

// fixedSettings has, for each of those that print values, the values that agree with begin's.
var fixedSettings = []struct {
	name   string
	agrees *regexp.Regexp
}{
	{"datestyle", regexp.MustCompile(`(?i)^(?:iso|[dmy]{3}|[\s,])*$`)},
	{"intervalstyle", regexp.MustCompile(`(?i)^postgres$`)},
	{"extra_float_digits", regexp.MustCompile(`^[123]$`)},
	{"bytea_output", regexp.MustCompile(`(?i)^hex$`)},
}

const transactionTimeoutVersion = 17

var majorVersion = regexp.MustCompile(`^\d+`)

// refuseRowSecurity turns silent filtering into an error, unless someone chose row_security for this login.
const refuseRowSecurity = `
SELECT set_config(name, 'off', true) FROM pg_settings
WHERE name = 'row_security' AND source NOT IN ('user', 'database user', 'client')`

// Hold implements source.Source.
func (s *Source) Hold(ctx context.Context, relations []names.Relation) (release func(), err error) {
	if err := s.begin(ctx, relations...); err != nil {
		return nil, err
	}
	s.held = true
	return func() {
		s.held = false
		s.rollBack()
	}, nil
}

// Reserve implements source.Pooled.
func (s *Source) Reserve(ctx context.Context) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	if _, err := s.start(ctx, ""); err != nil {
		return s.describeError(err, catalogOfRelations)
	}
	s.reserved = true
	return nil
}

func (s *Source) begin(ctx context.Context, relations ...names.Relation) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	if err := s.takeSnapshot(ctx, relations); err != nil {
		defer s.rollBack()
		return s.explain(ctx, err, relations[0])
	}
	return nil
}

func (s *Source) takeSnapshot(ctx context.Context, relations []names.Relation) (err error) {
	var before serverState
	switch {
	case s.reserved:
		s.reserved = false
	case s.moment == "":
		before, err = s.startAfterAsking(ctx)
	default:
		_, err = s.start(ctx, "")
	}
	if err != nil {
		return err
	}
	if s.moment != "" {
		err = s.join(ctx, relations[0])
	} else {
		err = s.lock(ctx, relations)
	}
	if err == nil {
		err = s.exec(ctx, refuseRowSecurity+";"+s.applySettings)
	}
	if err != nil {
		return err
	}
	return s.locate(ctx, before)
}

// start begins a transaction that has no snapshot yet. A prelude goes in the same message, so a pooler gives it the same server.
func (s *Source) start(ctx context.Context, prelude string) ([]*pgconn.Result, error) {
	statements := prelude + begin
	if major, _ := strconv.Atoi(majorVersion.FindString(s.conn.ParameterStatus("server_version"))); major >= transactionTimeoutVersion {
		statements += "; SET LOCAL transaction_timeout = 0"
	}
	if s.storesAnyBytes() {
		// Such a server refuses bad text without naming its column. viewsync's own check names it.
		statements += "; SET LOCAL client_encoding = SQL_ASCII"
	}
	results, err := s.conn.Exec(ctx, statements).ReadAll()
	if s.conn.IsClosed() {
		pgconnect.Drop(s.conn)
	}
	return results, err
}

// lock comes before the first query, which takes the snapshot: a table truncated after that reads as empty.
// Where the lock cannot be had (materialized views, grants on columns, tables behind a function), Read checks afterwards.
func (s *Source) lock(ctx context.Context, relations []names.Relation) error {
	for _, relation := range relations {
		refusal := s.exec(ctx, "SAVEPOINT attempt; LOCK TABLE "+quote(relation)+" IN ACCESS SHARE MODE; RELEASE attempt")
		if refusal != nil && s.exec(ctx, "ROLLBACK TO attempt; RELEASE attempt") != nil {
			return refusal
		}
	}
	return nil
}

// inTransaction does work with the connection string's settings in force: within the open transaction, or else in one of its own.
func (s *Source) inTransaction(ctx context.Context, work func() error) error {
	if s.conn.TxStatus() != 'I' {
		return work()
	}
	defer s.rollBack()
	if _, err := s.start(ctx, ""); err != nil {
		return err
	}
	if s.applySettings != "" {
		if err := s.exec(ctx, s.applySettings); err != nil {
			return err
		}
	}
	return work()
}

func (s *Source) rollBack() {
	if !s.conn.IsClosed() && s.conn.TxStatus() == 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), pgconnect.CloseTimeout)
	defer cancel()
	if s.exec(ctx, "ROLLBACK") != nil {
		s.Close()
	}
}

// attempt does work whose failure is not to end the transaction, and takes back any setting that it made.
// It returns work's error as the refusal, unless that has ended the transaction after all.
func (s *Source) attempt(ctx context.Context, work func() error) (refusal, err error) {
	err = s.inTransaction(ctx, func() error {
		if err := s.exec(ctx, "SAVEPOINT attempt"); err != nil {
			return err
		}
		refusal = work()
		if err := s.exec(ctx, "ROLLBACK TO attempt; RELEASE attempt"); err != nil {
			return cmp.Or(refusal, err)
		}
		return nil
	})
	return refusal, err
}

// ask is query for what a snapshot can do without. If the server won't tell, there are no rows.
func (s *Source) ask(ctx context.Context, statement string, args ...string) (rows [][]string, err error) {
	_, err = s.attempt(ctx, func() (err error) {
		rows, err = s.query(ctx, statement, args...)
		return err
	})
	return rows, err
}

// overriddenSettings warns of what the connection string sets, and begin sets otherwise.
func (s *Source) overriddenSettings() (warnings []source.Warning) {
	for _, fixed := range fixedSettings {
		if value := s.server.Setting(fixed.name); value != "" && !fixed.agrees.MatchString(value) {
			warnings = append(warnings, source.Warning{Reason: api.ReasonSourceWarned, Message: fmt.Sprintf("the option %s in Secret %q does not change how values "+
				"are printed, since viewsync fixes that: remove it, and format such values in the view", fixed.name, s.server.Secret)})
		}
	}
	return warnings
}
