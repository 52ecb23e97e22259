package sqldb

import (
	"cmp"
	"context"
	"slices"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
)

type hold struct {
	session *Session
	// noSnapshot says that one of the relations has been refused a snapshot, which leaves none for all.
	noSnapshot bool
	reset      string
}

// Hold implements source.Source.
func (s *Source) Hold(ctx context.Context, relations []names.Relation) (release func(), err error) {
	// Each is opened alone first, for what a dialect can find out only between transactions.
	for _, relation := range relations {
		alone, err := s.Open(ctx, relation, "")
		if err != nil {
			return nil, err
		}
		alone.Close()
	}
	if err := s.Connect(ctx); err != nil {
		return nil, err
	}
	held := &hold{session: s.session, noSnapshot: slices.ContainsFunc(relations, func(relation names.Relation) bool { return s.noSnapshot[relation] })}
	s.held = held
	release = func() {
		s.held = nil
		s.endTransaction(held.session, held.reset)
	}
	// Describing locks a relation's tables, which has to come before the first read takes the snapshot.
	for _, relation := range relations {
		if _, err := s.openHeld(ctx, relation, ""); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (s *Source) openHeld(ctx context.Context, relation names.Relation, condition string) (source.Snapshot, error) {
	if s.session != s.held.session || s.session.interrupted {
		return nil, source.HoldLost(relation)
	}
	snap := &snapshot{source: s, session: s.session, relation: relation, condition: condition, shared: true}
	err := snap.open(ctx)
	s.held.reset = cmp.Or(s.held.reset, snap.reading.Reset)
	if err != nil {
		return nil, s.explain(err, relation)
	}
	return snap, nil
}

func (s *Source) endTransaction(session *Session, reset string) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if session.interrupted || session.Rollback(ctx) != nil || reset != "" && session.Exec(ctx, reset) != nil {
		s.Close()
	}
}
