package runner

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
)

const (
	// sampleRows of the target put each bound within about 1% of the rows of where it belongs.
	sampleRows = 10_000
	// A target with fewer than tellingRows says little about its source.
	tellingRows = 1000
)

// findDividers settles which columns a read may be divided by.
func (s *syncing) findDividers() (err error) {
	if s.task.Partitions.Count == 0 {
		return nil
	}
	choice, _ := key.Choose(s.next.Keys, s.task, s.snapshot.Keys(), s.columns) // In mode Full a key is only a hint.
	s.dividers, err = partition.Candidates(s.task, s.columns, choice.Columns)
	return err
}

// divide takes the bounds of a whole read from the data. A reload keeps those of the merge before it.
func (s *syncing) divide(ctx context.Context) error {
	count := int(s.task.Partitions.Count)
	if count == 0 || s.divided {
		return nil
	}
	s.divided = true
	if len(s.dividers) == 0 {
		s.tellOfOnePiece("there is no key yet with a whole-number or date column: set partitions.column")
		return nil
	}
	if s.plan.Together {
		if moment, err := s.snapshot.Share(ctx); err != nil || moment == "" {
			s.tellOfOnePiece("the Pipeline publishes together, and this source cannot give several connections one snapshot: remove partitions")
			return err
		}
	}
	for i := 0; i < len(s.dividers) && s.split.Len() < count; i++ {
		split, err := s.splitBy(ctx, s.dividers[i], count)
		if err != nil {
			return err
		}
		if split.Len() > s.split.Len() {
			s.split = split
		}
	}
	if s.split.Len() == 1 && s.rowsBefore() >= tellingRows {
		s.tellOfOnePiece("nearly all rows have one value in " + key.Key(s.dividers.Names()).String() + ": set partitions.column to another")
	}
	return nil
}

func (s *syncing) tellOfOnePiece(why string) {
	s.warn(api.ReasonPartitionsNotUsed, "%s was read in one piece, since %s", s.task.Relation, why)
}

// splitBy asks the target if it can. That costs the source nothing, and evens the ranges out however the values lie.
func (s *syncing) splitBy(ctx context.Context, column schema.Column, count int) (partition.Split, error) {
	if s.rowsBefore() >= tellingRows && s.copyAside == "" && s.found.Table.Shape[column.Target] == column.Type {
		sample, err := s.target.SampleValues(ctx, column, sampleRows)
		return partition.OfSample(column, sample, count), err
	}
	span, err := s.extremes(ctx, column, nil, true)
	return partition.OfSpan(column, span, count), err
}

// extremes asks the sync's own snapshot for a column's lowest and highest value.
func (s *syncing) extremes(ctx context.Context, column schema.Column, window *axis.Window, divides bool) (*axis.Span, error) {
	span, ends := axis.NewSpan(), value.NewBatcher(schema.Columns{column}, s.snapshot.Decoder, false, value.Limits{})
	if divides {
		ends.DivideBy(column)
	}
	err := s.snapshot.Extremes(ctx, column, window, func(row [][]byte) error {
		if err := ends.Append(row[:1], rowhash.Hash{}); err != nil {
			return err
		}
		return ends.Append(row[1:], rowhash.Hash{})
	})
	if err == nil {
		span.Add(ends.Take().Column(0))
	}
	return span, err
}
