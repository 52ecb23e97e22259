package diff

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
	// A target with fewer than representativeRows says little about its source.
	representativeRows = 1000
)

// divide takes the bounds of a whole read's ranges from the data.
func (r *read) divide(ctx context.Context) error {
	count, dividers := int(r.tools.Task.Partitions.Count), r.decision.Dividers
	if count == 0 || r.decision.Mode == api.ModeWatermark {
		return nil
	}
	if len(dividers) == 0 {
		r.warnOfOnePiece("there is no key yet with a whole-number or date column: set partitions.column")
		return nil
	}
	if r.tools.Plan.Together {
		if moment, err := r.snapshot.Share(ctx); err != nil || moment == "" {
			r.warnOfOnePiece("the Pipeline publishes together, and this source cannot give several connections one snapshot: remove partitions")
			return err
		}
	}
	for i := 0; i < len(dividers) && r.split.Len() < count; i++ {
		split, err := r.splitBy(ctx, dividers[i], count)
		if err != nil {
			return err
		}
		if split.Len() > r.split.Len() {
			r.split = split
		}
	}
	if r.split.Len() == 1 && r.decision.Facts.Found.Rows() >= representativeRows {
		r.warnOfOnePiece("nearly all rows have one value in " + key.Key(dividers.Names()).String() + ": set partitions.column to another")
	}
	return nil
}

func (r *read) warnOfOnePiece(why string) {
	r.delta.Events.Warn(api.ReasonPartitionsNotUsed, "%s was read in one piece, since %s", r.tools.Task.Relation, why)
}

// splitBy asks the target if it can. That costs the source nothing, and evens the ranges out however the values lie.
func (r *read) splitBy(ctx context.Context, column schema.Column, count int) (partition.Split, error) {
	if found := r.decision.Facts.Found; found.Rows() >= representativeRows && r.decision.CopyAside == "" && !r.tools.Target.Asleep() &&
		found.Table.Shape[column.Target] == column.Type {
		sample, err := r.tools.Target.SampleValues(ctx, column, sampleRows)
		return partition.OfSample(column, sample, count), err
	}
	span, err := r.extremes(ctx, column, nil, true)
	return partition.OfSpan(column, span, count), err
}

// extremes asks the read's own snapshot for a column's lowest and highest value.
func (r *read) extremes(ctx context.Context, column schema.Column, window *axis.Window, divides bool) (*axis.Span, error) {
	span, ends := axis.NewSpan(), value.NewBatcher(schema.Columns{column}, r.snapshot.Decoder, false, value.Limits{})
	if divides {
		ends.DivideBy(column)
	}
	err := r.snapshot.Extremes(ctx, column, window, func(row [][]byte) error {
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
