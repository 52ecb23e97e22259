package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	oldestVersion             = 14
	transactionTimeoutVersion = 17
)

// begin overrides all that a role or a database may have set, and that would change what a statement means or cut it short.
// With row_security off, a policy that would hide a row is an error.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL standard_conforming_strings = on; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL client_min_messages = notice; SET LOCAL row_security = off;
SET LOCAL statement_timeout = 0; SET LOCAL jit = off`

const describeServer = `
SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(), current_user, version() ILIKE '%linux%',
  pg_size_bytes(current_setting('work_mem')) <= 4 * 1024 * 1024`

// serverFacts answer describeServer.
type serverFacts struct {
	version            int
	isStandby, isLinux bool
	hasDefaultWorkMem  bool
	role               string
}

func (b *backend) connect(ctx context.Context) error {
	conn, err := b.server.Connect(ctx)
	if err != nil {
		return err
	}
	b.conn = conn
	facts, err := b.describeServer(ctx)
	if err == nil {
		err = facts.refuse(b.server)
	}
	if err != nil {
		pgconnect.Close(conn)
		return err
	}
	b.role, b.beginSQL = facts.role, facts.begin(b.timeouts)
	return nil
}

func (b *backend) describeServer(ctx context.Context) (serverFacts, error) {
	result := b.conn.ExecParams(ctx, describeServer, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return serverFacts{}, b.explain(ctx, result.Err)
	}
	row := result.Rows[0]
	isTrue := func(column int) bool { return string(row[column]) == "t" }
	version, err := strconv.Atoi(string(row[0]))
	return serverFacts{version: version, isStandby: isTrue(1), role: string(row[2]), isLinux: isTrue(3), hasDefaultWorkMem: isTrue(4)}, err
}

func (f serverFacts) refuse(server *pgconnect.Server) error {
	switch {
	case f.version < oldestVersion:
		return fault.New(api.ReasonDestinationFailed, "PostgreSQL at %s is version %d, and a destination needs %d or later: upgrade it",
			server.Address(), f.version, oldestVersion)
	case f.isStandby:
		return fault.New(api.ReasonDestinationUnreachable, "PostgreSQL at %s is a standby, which takes no writes: name the primary in Secret %q, "+
			"or several hosts with target_session_attrs=primary", server.Address(), server.Secret)
	}
	return nil
}

func (f serverFacts) begin(limits timeouts) string {
	statements := []string{begin, fmt.Sprintf("idle_in_transaction_session_timeout = %d", limits.idle.Milliseconds())}
	if f.version >= transactionTimeoutVersion {
		statements = append(statements, "transaction_timeout = 0")
	}
	if f.isLinux { // These end the statement of a run that was killed, or whose machine is gone. Not every system has them.
		statements = append(statements, "client_connection_check_interval = '1s'", "tcp_keepalives_idle = 60", "tcp_keepalives_interval = 10", "tcp_keepalives_count = 6")
	}
	if f.hasDefaultWorkMem {
		statements = append(statements, "work_mem = '64MB'")
	}
	return strings.Join(statements, "; SET LOCAL ")
}

// begin is the only place that connects again. Nothing is lost with a connection that has ended between two transactions.
func (b *backend) begin(ctx context.Context) error {
	if !b.conn.IsClosed() {
		if err := b.control(ctx, b.beginSQL); !b.conn.IsClosed() || ctx.Err() != nil {
			return err
		}
	}
	if err := b.connect(ctx); err != nil {
		return err
	}
	return b.control(ctx, b.beginSQL)
}

// control runs statements that take no argument and give no row.
func (b *backend) control(ctx context.Context, statements string) error {
	return b.explain(ctx, b.conn.Exec(ctx, statements).Close())
}

// atomically does work within the open transaction, or else in one of its own.
func (b *backend) atomically(ctx context.Context, work func() error) error {
	if b.inTransaction {
		return work()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	b.inTransaction = true
	defer b.end(ctx)
	if err := b.begin(ctx); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return b.commit(ctx)
}

func (b *backend) commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if b.conn.TxStatus() != 'T' { // The server would answer COMMIT with a rollback, and no error.
		return errors.New("an earlier error has ended the transaction")
	}
	err := b.control(ctx, "COMMIT")
	if err != nil && !warehouse.IsAnswer(err) {
		return warehouse.InDoubt{Err: err}
	}
	return err
}

// end rolls back what has not been committed.
func (b *backend) end(ctx context.Context) {
	b.inTransaction = false
	if b.conn.IsClosed() || b.conn.TxStatus() != 'I' {
		b.undo(ctx, "ROLLBACK")
	}
}

// undo works after the context has ended too. If it fails it closes the connection, which undoes all.
func (b *backend) undo(ctx context.Context, statements string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pgconnect.CloseTimeout)
	defer cancel()
	if b.conn.Exec(ctx, statements).Close() != nil {
		pgconnect.Close(b.conn)
	}
}

// try is atomically for work whose failure is not to end the open transaction.
func (b *backend) try(ctx context.Context, work func() error) error {
	if !b.inTransaction {
		return b.atomically(ctx, work)
	}
	if err := b.control(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	if err := work(); err != nil {
		b.undo(ctx, "ROLLBACK TO attempt; RELEASE attempt")
		return err
	}
	return b.control(ctx, "RELEASE attempt")
}

// tentatively takes back all that work does, its settings and advisory locks included.
func (b *backend) tentatively(ctx context.Context, work func() error) error {
	return b.atomically(ctx, func() error {
		if err := b.control(ctx, "SAVEPOINT tentative"); err != nil {
			return err
		}
		defer b.undo(ctx, "ROLLBACK TO tentative; RELEASE tentative; SELECT pg_catalog.pg_advisory_unlock_all()")
		return work()
	})
}

func (b *backend) Transaction(ctx context.Context, transaction *warehouse.Transaction, work func() error) error {
	return b.atomically(ctx, func() error {
		for _, write := range transaction.Writes {
			if err := b.confirmRowsSurvived(ctx, write.Staged); err != nil {
				return err
			}
			if err := b.refuseCascades(ctx, write.Table); err != nil {
				return err
			}
		}
		return work()
	})
}

func (b *backend) noteCutName(_ *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Code == nameTooLong {
		b.cutName = notice.Message
	}
}
