package snowflaketest

import (
	"context"
	"strings"
)

// These do what the account's administrator would. Objects are named as in SQL, with quotes.

// Deny takes a privilege, such as CREATE STAGE, on the database or on a schema from the role.
func (s *Server) Deny(privilege, on string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalog.denied[privilege+" on "+on] = true
}

// Administer runs statements, of the forms that the server knows, on a login of its own.
func (s *Server) Administer(ctx context.Context, statements ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	admin := &login{master: strings.Join(statements, ";"), conn: conn, began: s.clock, parameters: defaultParameters}
	s.logins[admin.master] = admin
	defer s.end(admin)
	for _, statement := range statements {
		if _, err := s.execute(admin, Statement{SQL: statement, Form: formOf(statement).name}, Fault{}); err != nil {
			return err
		}
	}
	return nil
}

// EndLogins ends every login, as a session policy does with one that is idle or too old.
func (s *Server) EndLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.logins {
		s.end(session)
	}
}

// ExpireLogins lets the tokens of every login run out, and those that would renew them too.
func (s *Server) ExpireLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.logins {
		session.expired, session.masterExpired = true, true
	}
}

// Policy is a kind of policy on a table or a view. The role has no privilege on any.
type Policy int

// The kinds of policy.
const (
	NoPolicy Policy = iota
	Masking
	RowAccess
	Projection
	Aggregation
	// Tag and ColumnTag may carry masking policies.
	Tag
	ColumnTag
)

// Decorate gives a table grants, a stream and a policy.
func (s *Server) Decorate(name string, policy Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.catalog.tables[name]
	table.grants, table.attachments, table.policy = true, true, policy
}

// MakeSecure makes a view a secure one.
func (s *Server) MakeSecure(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalog.tables[name].modifier = "SECURE "
}

// Decorations reports whether a table still has its grants, and its policies and streams.
func (s *Server) Decorations(name string) (grants, attachments bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog.tables[name].grants, s.catalog.tables[name].attachments
}
