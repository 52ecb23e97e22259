package sqldb

import "context"

// Session implements source.Source.
func (s *Source) Session(ctx context.Context) (string, error) {
	if s.traits.Holder != nil {
		return s.traits.Holder(s.session), nil
	}
	row, err := s.session.QueryRow(ctx, "SELECT "+s.traits.SessionID+s.traits.FromNothing)
	if err != nil {
		return "", s.explainListing(err)
	}
	return row[0], nil
}

// Blocks implements source.Source.
func (s *Source) Blocks(ctx context.Context, session string) (bool, error) {
	if err := s.Connect(ctx); err != nil {
		return false, err
	}
	blocks, err := s.dialect.Blocks(ctx, s.session, session)
	if err != nil {
		return false, s.explainListing(err)
	}
	return blocks, nil
}
