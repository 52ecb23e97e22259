// Package postgres is the backend for PostgreSQL 14 and later.
// It sets nothing beyond a transaction and names no prepared statement, so it works through a pooler.
package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Options say which database to open.
type Options struct {
	SecretRef  api.SecretKeyRef
	Secret     map[string][]byte
	WorkSchema string
}

// timeouts are those that the server keeps.
type timeouts struct {
	// lock bounds the wait for another writer, such as a run that is publishing.
	lock time.Duration
	// ddlLock is short, since all of a table's readers queue behind DDL that waits.
	ddlLock time.Duration
	// idle ends the transaction of a run that has stalled, and so frees its locks.
	idle time.Duration
}

var defaultTimeouts = timeouts{lock: 10 * time.Minute, ddlLock: 5 * time.Second, idle: time.Minute}

// backend implements warehouse.Backend.
type backend struct {
	server     *pgconnect.Server
	workSchema string
	timeouts   timeouts
	dialect    *warehouse.Dialect
	types      *pgtype.Map

	conn *pgconn.PgConn
	// role is the one that the connection acts as, and beginSQL starts a transaction on its server.
	role, beginSQL string
	// inTransaction stays set if the connection is lost, so that the rest of the work fails too.
	inTransaction bool
	// cutName is the notice, if the last statement got one, that a name was cut short.
	cutName string
	// unlogged has, as SQL, the staged tables whose rows a crash of the server would remove.
	unlogged map[string]bool
	// provenKeys are by staged table.
	provenKeys map[string]provenKeys
}

// Open signs in. It writes nothing.
func Open(ctx context.Context, options Options) (*warehouse.Warehouse, error) {
	return open(ctx, options, defaultTimeouts)
}

func open(ctx context.Context, options Options, limits timeouts) (*warehouse.Warehouse, error) {
	server, err := readSecret(options.SecretRef, options.Secret)
	if err != nil {
		return nil, err
	}
	if err := refuseSchemaName(options.WorkSchema); err != nil {
		return nil, err
	}
	b := &backend{server: server, workSchema: options.WorkSchema, timeouts: limits, types: pgtype.NewMap(), unlogged: map[string]bool{}, provenKeys: map[string]provenKeys{}}
	b.dialect = newDialect(b.explainDenied)
	server.OnNotice(b.noteCutName)
	if err := b.connect(ctx); err != nil {
		return nil, err
	}
	return &warehouse.Warehouse{
		Backend: b, Dialect: b.dialect, Upload: b.upload, Identify: b.identify,
		Shortcuts: warehouse.Shortcuts{ProveUnique: b.proveUnique, Remove: b.remove},
	}, nil
}

// Address returns the host, the port and the database that a Secret names, or nothing if it cannot be read.
func Address(ref api.SecretKeyRef, secret map[string][]byte) string {
	server, err := readSecret(ref, secret)
	if err != nil {
		return ""
	}
	return server.Address() + "/" + server.Database()
}

func readSecret(ref api.SecretKeyRef, secret map[string][]byte) (*pgconnect.Server, error) {
	credentials, err := source.ReadCredentialsOf("destination.postgres", ref, secret)
	if err != nil {
		return nil, err
	}
	if !pgconnect.Accepts(credentials.URL) {
		return nil, fault.New(api.ReasonSecretInvalid, "key %q of Secret %q holds no connection string of PostgreSQL's: write it as %s",
			ref.Key, ref.Name, pgconnect.Example)
	}
	return pgconnect.New(credentials, pgconnect.Reasons{Unreachable: api.ReasonDestinationUnreachable, LoginFailed: api.ReasonDestinationLoginFailed})
}

func (b *backend) identify(ctx context.Context) (identity string, err error) {
	err = b.atomically(ctx, func() error {
		identity, err = b.server.Identify(ctx, b.conn)
		return err
	})
	return identity, err
}

func (b *backend) Close() error {
	pgconnect.Close(b.conn)
	return nil
}
