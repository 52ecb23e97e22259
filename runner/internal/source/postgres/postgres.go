// Package postgres reads PostgreSQL. It sets nothing beyond a transaction and
// names no prepared statement, so it works through a pooler.
package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// Example is the usual form of a connection string.
const Example = pgconnect.Example

// Accepts reports whether a connection string is one of PostgreSQL's.
func Accepts(connection string) bool { return pgconnect.Accepts(connection) }

// Source is one PostgreSQL database.
type Source struct {
	server *pgconnect.Server
	conn   *pgconn.PgConn
	// refused is why the first connection failed. It spares each later task the
	// same wait, and the login a lockout.
	refused error
	// held says that the transaction outlasts each snapshot.
	held bool
	// moment is the exported snapshot that the transaction has joined, if any.
	moment string
}

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	server, err := pgconnect.New(credentials, pgconnect.Reasons{Unreachable: api.ReasonSourceUnreachable, LoginFailed: api.ReasonSourceLoginFailed})
	if err != nil {
		return nil, err
	}
	return &Source{server: server}, nil
}

// Location implements source.Source.
func (s *Source) Location() (host, database string) {
	return s.server.Host(), s.server.Database()
}

// Connect implements source.Source.
func (s *Source) Connect(ctx context.Context) error {
	if s.refused != nil || s.conn != nil && !s.conn.IsClosed() {
		return s.refused
	}
	conn, err := s.server.Connect(ctx)
	if err != nil {
		if s.conn == nil && ctx.Err() == nil {
			s.refused = err
		}
		return err
	}
	s.conn = conn
	return nil
}

// Close implements source.Source.
func (s *Source) Close() {
	if s.conn != nil {
		pgconnect.Close(s.conn)
	}
}

// Identify implements source.Identified.
func (s *Source) Identify(ctx context.Context) (string, error) {
	conn, err := s.server.Connect(ctx) // One of its own, since an error would end a snapshot.
	if err != nil {
		return "", err
	}
	defer pgconnect.Close(conn)
	return s.server.Identify(ctx, conn)
}

const listRelations = `
SELECT n.nspname, c.relname, CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'table' END, pg_table_is_visible(c.oid),
  c.relispartition OR n.nspname IN ('pg_catalog', 'information_schema')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'`

// List implements source.Source.
func (s *Source) List(ctx context.Context) ([]source.Listed, error) {
	return s.list(ctx, " ORDER BY 1, 2")
}

func (s *Source) list(ctx context.Context, filter string, args ...string) ([]source.Listed, error) {
	if s.conn != nil && s.conn.Ping(ctx) != nil {
		s.Close() // The server may end a session that sat idle while the last task published.
	}
	if err := s.Connect(ctx); err != nil {
		return nil, err
	}
	rows, err := s.query(ctx, listRelations+filter, args...)
	if err != nil {
		return nil, s.explain(err, names.Relation{Schema: "pg_catalog", Name: "pg_class"})
	}
	catalog := make([]source.Listed, len(rows))
	for i, row := range rows {
		catalog[i] = source.Listed{
			Relation: names.Relation{Schema: row[0], Name: row[1]}, Kind: source.Kind(row[2]), Unqualified: row[3] == "t", Internal: row[4] == "t",
		}
	}
	return catalog, nil
}

// Resolve implements source.Source.
func (s *Source) Resolve(ctx context.Context, typed names.Relation) (names.Relation, error) {
	// A catalog can be large, so all of it is listed only when the name is not exact.
	catalog, err := s.list(ctx, " AND c.relname = $2::name AND n.nspname = $1::name", typed.Schema, typed.Name)
	if len(catalog) == 1 {
		return catalog[0].Relation, nil
	}
	if err == nil {
		catalog, err = s.List(ctx)
	}
	if err != nil {
		return names.Relation{}, err
	}
	return source.Pick(typed, catalog, fmt.Sprintf("database %q", s.server.Database()))
}

func (s *Source) exec(ctx context.Context, statements string) error {
	return s.conn.Exec(ctx, statements).Close()
}

// query returns a small result as text, with "" for NULL.
func (s *Source) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := s.conn.ExecParams(ctx, statement, params, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, result.Err
}

func quote(relation names.Relation) string {
	return names.Quote(relation.Schema) + "." + names.Quote(relation.Name)
}
