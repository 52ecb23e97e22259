package runner

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// batchesInFlight lets the read go on while the warehouse is busy with a write.
const batchesInFlight = 8

// readResult is what a read that reached its end found.
type readResult struct {
	*findings
	// window is nil for a read of every row.
	window *axis.Window
	// removals is how many of the target's rows have been marked to go.
	removals int64
}

// read streams the snapshot once, and meanwhile stages each row that is not among the known ones, which are nil for a Full load.
// Then it takes what the audits still need from the source.
func (s *syncing) read(ctx context.Context, known *rowhash.Set, window *axis.Window) (readResult, error) {
	s.rowsRead, s.ranges = 0, nil
	s.step(api.StepRead)

	load := s.load(warehouse.WriteReplace)
	if known != nil {
		load.Write, load.HashSet = warehouse.WriteMerge, known.Bytes()
	}
	result, scanner := readResult{window: window}, s.newScanner(load.Write)
	scanner.Tallies = window == nil
	err := stage(ctx, s.target, load, func(ctx context.Context, send sender) (err error) {
		if window == nil && s.split.Len() > 1 {
			result.findings, err = s.scanRanges(ctx, scanner, known, send)
		} else {
			result.findings, err = scanner.scan(ctx, s.snapshot, window, known, send, s.advance)
		}
		return err
	})
	if err == nil && window != nil {
		err = s.tallyAllRows(ctx, result.Tallies)
	}
	if err != nil {
		return readResult{}, err
	}
	return result, s.endRead(ctx, result.findings)
}

func (s *syncing) load(write warehouse.Write) warehouse.Load {
	return warehouse.Load{Write: write, Columns: s.columns, Table: s.next.Columns, Generation: s.next.Generation + 1, At: s.at}
}

func (s *syncing) newScanner(write warehouse.Write) *scanner {
	order := scanOrder{Columns: s.columns, At: s.at, Evidence: s.next.Evidence, Split: s.split}
	if write == warehouse.WriteReplace {
		order.Evidence = watermark.Suspects(s.columns)
	}
	if window := s.window(); window != nil {
		order.WindowFrom = window.From
	}
	return &scanner{scanOrder: order, strict: s.task.StrictValues, limits: s.warehouse.Limits(), auditor: s.auditor, watermark: s.watermark}
}

// advance tells of further rows that have been read.
func (a *attempt) advance(rows int64) {
	a.rowsRead += rows
	a.step(api.StepRead)
}

func (s *syncing) endRead(ctx context.Context, found *findings) error {
	s.rowsRead = found.Read
	if s.seenByAll != nil { // A later range may have seen past a change that an earlier one has missed.
		found.Gauge.High = min(found.Gauge.High, s.seenByAll.High)
	}
	s.auditor.Take(found.Tallies)
	return s.auditor.AskSource(ctx, s.snapshot.Value)
}

// tallyAllRows reads the columns that the audits need, where the sync's own read does not give their figures.
func (s *syncing) tallyAllRows(ctx context.Context, into *audit.Tallies) error {
	columns := s.auditor.Tallied()
	if columns == nil {
		return nil
	}
	only := taps{newTap(s.snapshot, columns, columns, into.Add)}
	if err := s.snapshot.Read(ctx, columns, only.add); err != nil {
		return err
	}
	only.flush()
	return nil
}

// sender passes a batch on to be staged. Several goroutines may call it at once.
type sender func(arrow.RecordBatch) error

// stage loads the batches that produce sends, while it works on the next.
func stage(ctx context.Context, into warehouse.Stager, load warehouse.Load, produce func(context.Context, sender) error) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan arrow.RecordBatch, batchesInFlight)
	load.Batches = batches
	// A merge that finds no change never touches the warehouse.
	startStaging := sync.OnceFunc(func() {
		group.Go(func() error { return into.Stage(ctx, load) })
	})
	if load.Write == warehouse.WriteReplace {
		startStaging()
	}
	group.Go(func() error {
		defer close(batches)
		return produce(ctx, func(batch arrow.RecordBatch) error {
			startStaging()
			select {
			case batches <- batch:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}
