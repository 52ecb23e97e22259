// Package postgres reads PostgreSQL. It sets nothing beyond a transaction and
// names no prepared statement, so it works through a pooler.
package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// Example is the usual form of a connection string.
const Example = pgconnect.Example

// Accepts reports whether a connection string is one of PostgreSQL's.
func Accepts(connection string) bool { return pgconnect.Accepts(connection) }

// Source is one PostgreSQL database.
type Source struct {
	server *pgconnect.Server
	// applySettings is the query, if any, that gives a transaction the connection string's settings.
	applySettings string
	conn          *pgconn.PgConn
	charset       charset
	// refused is why the first connection failed. It spares each later task the
	// same wait, and the login a lockout.
	refused error

	// reserved says that the transaction has begun, and has no snapshot yet.
	reserved bool
	// held says that the transaction outlasts each snapshot.
	held bool
	// moment is the exported snapshot that the transaction has joined, if any.
	moment string
	// observed and lagWarnings are about the transaction's snapshot.
	observed    position.Observed
	lagWarnings []source.Warning

	// wontTell spares a server that has refused its position an error for each task.
	wontTell bool
	// hasBacklog spares each later task the wait that has shown a standby to lag.
	hasBacklog bool
}

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	server, err := pgconnect.New(credentials, pgconnect.Reasons{Unreachable: api.ReasonSourceUnreachable, LoginFailed: api.ReasonSourceLoginFailed})
	if err != nil {
		return nil, err
	}
	return &Source{server: server, applySettings: server.SetPerTransaction()}, nil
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
	s.refused = s.chooseCharset()
	return s.refused
}

// Close implements source.Source.
func (s *Source) Close() {
	if s.conn != nil {
		pgconnect.Close(s.conn)
	}
}

// Identify implements source.Identified.
func (s *Source) Identify(ctx context.Context) (identity string, err error) {
	if err := s.Connect(ctx); err != nil {
		return "", err
	}
	refusal, err := s.attempt(ctx, func() (err error) {
		identity, err = s.server.Identify(ctx, s.conn)
		return err
	})
	if err != nil {
		return "", s.describeError(err, catalogOfRelations)
	}
	return identity, refusal
}

func (s *Source) exec(ctx context.Context, statements string) error {
	statements, err := s.charset.encode(statements)
	if err != nil {
		return err
	}
	return s.conn.Exec(ctx, statements).Close()
}

// prepare has the server describe a query, which it does not run.
func (s *Source) prepare(ctx context.Context, statement string) ([]pgconn.FieldDescription, error) {
	statement, err := s.charset.encode(statement)
	if err != nil {
		return nil, err
	}
	description, err := s.conn.Prepare(ctx, "", statement, nil)
	if err != nil {
		return nil, err
	}
	for i, field := range description.Fields {
		description.Fields[i].Name = string(s.charset.decode([]byte(field.Name)))
	}
	return description.Fields, nil
}

// stream starts a query whose values come in these formats, and as the server has them.
func (s *Source) stream(ctx context.Context, statement string, formats []int16, args ...string) (*pgconn.ResultReader, error) {
	encoded := make([][]byte, 1+len(args))
	for i, text := range append([]string{statement}, args...) {
		text, err := s.charset.encode(text)
		if err != nil {
			return nil, err
		}
		encoded[i] = []byte(text)
	}
	return s.conn.ExecParams(ctx, string(encoded[0]), encoded[1:], nil, nil, formats), nil
}

// fetch returns a small result, with nil for NULL.
func (s *Source) fetch(ctx context.Context, statement string, formats []int16, args ...string) ([][][]byte, error) {
	reader, err := s.stream(ctx, statement, formats, args...)
	if err != nil {
		return nil, err
	}
	result := reader.Read()
	if result.Err != nil {
		return nil, result.Err
	}
	for _, row := range result.Rows {
		for i, field := range result.FieldDescriptions {
			if field.Format == textFormat {
				row[i] = s.charset.decode(row[i])
			}
		}
	}
	return result.Rows, nil
}

// query returns a small result as text, with "" for NULL.
func (s *Source) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	rows, err := s.fetch(ctx, statement, nil, args...)
	return asText(rows), err
}

func asText(raw [][][]byte) [][]string {
	rows := make([][]string, len(raw))
	for i, row := range raw {
		for _, cell := range row {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows
}

func quote(relation names.Relation) string {
	return names.Quote(relation.Schema) + "." + names.Quote(relation.Name)
}
