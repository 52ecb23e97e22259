package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// Source is one database.
type Source struct {
	server  Server
	dialect Dialect
	traits  Traits
	session *Session
	// refused is why the first connection failed. It spares each later task the
	// same wait, and the login a lockout.
	refused   error
	connected bool
	// catalog is the last listing, which the tasks of a run share.
	catalog    []source.Listed
	noSnapshot map[names.Relation]bool
	// held is set while the transaction outlasts each snapshot.
	held *hold
	// joins says that this is a further connection of one read.
	joins bool
}

// New returns a Source, without connecting.
func New(server Server, dialect Dialect) *Source {
	return &Source{server: server, dialect: dialect, traits: dialect.Traits(), noSnapshot: map[names.Relation]bool{}}
}

// Location implements source.Source.
func (s *Source) Location() (host, database string) {
	return strings.ToLower(s.server.Host), s.server.Database
}

// Connect implements source.Source.
func (s *Source) Connect(ctx context.Context) error {
	// The server may end a session that sat idle while the last task published.
	if s.session != nil && (s.session.interrupted || s.session.do(ctx, func() error { return s.session.conn.PingContext(ctx) }) != nil) {
		s.Close()
	}
	if s.session != nil || s.refused != nil {
		return s.refused
	}
	var err error
	if s.session, err = connect(ctx, s.server); err == nil {
		err = s.dialect.SetUp(ctx, s.session)
	}
	if err == nil {
		s.connected = true
		return nil
	}
	s.Close()
	err = s.explainLogin(err)
	if !s.connected && ctx.Err() == nil {
		s.refused = err
	}
	return err
}

// Close implements source.Source.
func (s *Source) Close() {
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
}

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (warnings []string, err error) {
	if err := s.Connect(ctx); err != nil {
		return nil, err
	}
	if warnings, err = s.dialect.Check(ctx, s.session); err != nil {
		return nil, s.explainListing(err)
	}
	return warnings, nil
}

// List implements source.Source.
func (s *Source) List(ctx context.Context) (_ []source.Listed, err error) {
	if err := s.Connect(ctx); err != nil {
		return nil, err
	}
	if s.catalog, err = s.dialect.List(ctx, s.session); err != nil {
		return nil, s.explainListing(err)
	}
	return s.catalog, nil
}

var plainName = regexp.MustCompile(`^\w+(\.\w+)?$`)

// Resolve implements source.Source.
func (s *Source) Resolve(ctx context.Context, typed names.Relation) (names.Relation, error) {
	where := fmt.Sprintf("as far as the login can see, %s at %s", s.server.Product, s.server.Address)
	if relation, err := source.Pick(typed, s.catalog, where); err == nil {
		return relation, nil
	}
	if _, err := s.List(ctx); err != nil {
		return names.Relation{}, err
	}
	relation, err := source.Pick(typed, s.catalog, where)
	if fault.Reason(err) != api.ReasonRelationNotFound {
		return relation, err
	}
	// These catalogs hide what the login has no privilege on. A plain name needs no quotes, which would fix its case.
	typed.Schema = cmp.Or(typed.Schema, s.server.Schema)
	name := typed.String()
	if !plainName.MatchString(name) {
		name = strings.TrimPrefix(s.traits.Qualify(typed), s.traits.Quote("")+".")
	}
	return relation, fault.Granting(err, s.traits.Grant(name))
}

// Open implements source.Source.
func (s *Source) Open(ctx context.Context, relation names.Relation, where string) (source.Snapshot, error) {
	condition, err := source.Condition(s.traits.Syntax, where)
	if err != nil {
		return nil, err
	}
	if s.held != nil {
		return s.openHeld(ctx, relation, condition)
	}
	for try := 1; ; try++ {
		if err := s.Connect(ctx); err != nil {
			return nil, err
		}
		snap := &snapshot{source: s, session: s.session, relation: relation, condition: condition}
		err := snap.open(ctx)
		if err == nil {
			return snap, nil
		}
		snap.Close()
		// A second try goes without the snapshot that the first was refused.
		if err = s.explain(err, relation); !errors.Is(err, source.ErrSnapshotRefused) || try == 2 {
			return nil, err
		}
	}
}

// Join implements source.Source. These servers share no snapshot between sessions.
func (s *Source) Join(ctx context.Context, relation names.Relation, where, moment string) (source.Snapshot, error) {
	s.joins, s.noSnapshot[relation] = true, moment == source.NoSnapshot
	return s.Open(ctx, relation, where)
}
