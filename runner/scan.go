package runner

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

const progressRows = 4096

// scanOrder is what a sync has settled about its read, beyond what the task's plan says.
type scanOrder struct {
	Columns  schema.Columns     `json:"columns"`
	At       time.Time          `json:"at"`
	Evidence watermark.Evidence `json:"evidence"`
	// WindowFrom is where Watermark would start to read, if it has a mark.
	WindowFrom *int64 `json:"windowFrom"`
	// Tallies says that the audits' figures are taken on the way.
	Tallies bool            `json:"tallies"`
	Split   partition.Split `json:"split"`
}

// scanner hashes rows, and decodes those to be written. It can scan several ranges at once.
type scanner struct {
	scanOrder
	strict    bool
	limits    value.Limits
	auditor   *audit.Auditor
	watermark *watermark.Settings
}

// findings are what some rows have shown. Those of the ranges merge into those of the whole.
type findings struct {
	Read   int64 `json:"read"`
	Staged int64 `json:"staged"`
	// Repeats is how many rows were a further copy of one that the target has.
	Repeats int64 `json:"repeats"`
	// Sum stands for the staged rows, whatever their order.
	Sum         rowhash.Hash      `json:"sum"`
	Substitutes value.Substitutes `json:"substitutes"`
	Warnings    []source.Warning  `json:"warnings"`
	Tallies     *audit.Tallies    `json:"tallies"`

	// Witness has seen the staged rows, and Outside of them would not have been read by Watermark.
	Witness *watermark.Witness `json:"witness"`
	Outside int64              `json:"outside"`
	// Gauge has the watermark column of all rows read, in that mode.
	Gauge *axis.Span `json:"gauge"`
}

func (c *scanner) newFindings() *findings {
	found := &findings{Substitutes: value.Substitutes{}, Tallies: c.auditor.NewTallies(), Witness: c.Evidence.Witness(c.Columns)}
	if c.watermark != nil {
		found.Gauge = c.watermark.Gauge(c.At)
	}
	return found
}

func (f *findings) addToSum(hash rowhash.Hash) {
	f.Sum = rowhash.Hash{Hi: f.Sum.Hi + hash.Hi, Lo: f.Sum.Lo + hash.Lo}
}

func (f *findings) merge(other *findings) {
	f.Read, f.Staged, f.Repeats, f.Outside = f.Read+other.Read, f.Staged+other.Staged, f.Repeats+other.Repeats, f.Outside+other.Outside
	f.addToSum(other.Sum)
	f.Substitutes.Merge(other.Substitutes)
	f.Tallies.Merge(other.Tallies)
	if f.Witness.Merge(other.Witness); f.Gauge != nil {
		f.Gauge.Merge(other.Gauge)
	}
	for _, warning := range other.Warnings {
		if !slices.Contains(f.Warnings, warning) {
			f.Warnings = append(f.Warnings, warning)
		}
	}
}

// scan reads a window's rows, or all, and sends those that are not known. It calls advance now and then.
func (c *scanner) scan(
	ctx context.Context, snapshot source.Snapshot, window *axis.Window, known *rowhash.Set, send sender, advance func(rows int64),
) (*findings, error) {
	found, hasher := c.newFindings(), rowhash.NewHasher(c.Columns)
	batcher, taps := value.NewBatcher(c.Columns, snapshot.Decoder, c.strict, c.limits), c.taps(snapshot, found)
	batcher.DivideBy(c.Split.Column)
	flush := func() error {
		batch := batcher.Take()
		if found.Witness.See(batch); c.WindowFrom != nil {
			found.Outside += axis.Below(batch.Column(slices.Index(c.Columns, c.watermark.Column)), *c.WindowFrom)
		}
		return send(batch)
	}

	err := snapshot.ReadWindow(ctx, c.Columns, window, func(row [][]byte) error {
		if found.Read++; found.Read%progressRows == 0 {
			advance(progressRows)
		}
		if err := taps.add(row); err != nil {
			return err
		}
		hash := hasher.Sum(row)
		if known != nil {
			if unchanged, again := known.See(hash); unchanged {
				if again {
					found.Repeats++
				}
				return nil
			}
		}
		found.Staged++
		found.addToSum(hash)
		if err := batcher.Append(row, hash); err != nil || !batcher.Full() {
			return err
		}
		return flush()
	})
	if err != nil {
		return nil, err
	}
	taps.flush()
	if found.Substitutes, found.Warnings = batcher.Substitutes(), snapshot.Warnings(); batcher.Empty() {
		return found, nil
	}
	return found, flush()
}

// taps returns what has to see every row of a read, changed or not.
func (c *scanner) taps(snapshot source.Snapshot, found *findings) (all taps) {
	if c.watermark != nil {
		all = append(all, newTap(snapshot, c.Columns, schema.Columns{c.watermark.Column}, func(batch arrow.RecordBatch) { found.Gauge.Add(batch.Column(0)) }))
	}
	if columns := c.auditor.Tallied(); columns != nil && c.Tallies {
		all = append(all, newTap(snapshot, c.Columns, columns, found.Tallies.Add))
	}
	return all
}
