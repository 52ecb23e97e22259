// Package diff reads a snapshot of the source, compares it with the target's row hashes, and stages what differs.
// Full, RowHash, Watermark and ranges in pods are all one comparison, of different scopes.
package diff

import (
	"cmp"
	"context"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// Tools are what a task's reads work with.
type Tools struct {
	Plan api.Plan
	Task api.TaskPlan
	// Connect opens a further connection to the source.
	Connect  func() (source.Source, error)
	Target   *sqlcore.Target
	Budget   memory.Budget
	Progress *event.Progress
}

// Delta is what a read that reached its end has found, and left in the warehouse.
type Delta struct {
	Findings *Findings
	Staged   sqlcore.Staged
	// Auditor has the source's figures. Each read has its own, so no figure outlives the snapshot that it came from.
	Auditor *audit.Auditor
	// Ranges are those of a partitioned read.
	Ranges []api.RangeResult
	// Events are about the way in which it was read.
	Events event.List
}

// Run reads as a decision says. With a fallback, what it has staged is of no use.
func Run(ctx context.Context, tools Tools, decision *decide.Decision, snapshot source.Snapshot, origin Origin) (Delta, *decide.Fallback, error) {
	auditor, err := audit.New(tools.Task, decision.Columns)
	if err != nil {
		return Delta{}, nil, err
	}
	r := &read{tools: tools, decision: decision, snapshot: snapshot, origin: origin, hashSets: hashSets{tools: tools}, delta: Delta{Auditor: auditor}}
	r.delta.Staged.Rows = sqlcore.Rows{
		Replace: decision.Mode == api.ModeFull, Columns: decision.Columns, Table: decision.Next.Columns,
		Stamp: warehouse.Stamp{Generation: decision.Next.Generation + 1, At: decision.Facts.Now},
	}
	defer r.hashSets.release()
	tools.Progress.SetRowsRead(0)

	fallback, err := r.run(ctx)
	if fallback == nil && (err == nil || fault.Reason(err) == api.ReasonShrinkRefused) { // A short read may be what has tripped that guard.
		short, checkErr := r.checkCount(ctx)
		if short != nil {
			return Delta{}, short, nil
		}
		err = cmp.Or(err, checkErr)
	}
	if fallback != nil || err != nil {
		return Delta{}, fallback, err
	}
	if r.seenByAll != nil { // A later range may have seen past a change that an earlier one has missed.
		r.delta.Findings.Gauge.High = min(r.delta.Findings.Gauge.High, r.seenByAll.High)
	}
	auditor.Take(r.delta.Findings.Tallies)
	return r.delta, nil, auditor.AskSource(ctx, snapshot.Value)
}

// read is one call of Run.
type read struct {
	tools    Tools
	decision *decide.Decision
	snapshot source.Snapshot
	origin   Origin
	hashSets hashSets

	// split has one range unless the read is partitioned.
	split partition.Split
	// seenByAll has the watermark column as it was before any range took a snapshot of its own.
	seenByAll *axis.Span
	// counted is how many rows the PreCheck found, if there was one.
	counted int64
	delta   Delta
}

func (r *read) run(ctx context.Context) (*decide.Fallback, error) {
	if err := r.divide(ctx); err != nil {
		return nil, err
	}
	switch {
	case r.split.Len() > 1 && r.tools.Plan.RangesInPods && r.tools.Target.TakesUploads():
		return r.compareInPods(ctx)
	case r.decision.PreCheck == decide.PreCheckBeside:
		return r.compareBesidePreCheck(ctx)
	}
	return r.compareHere(ctx, r.decision.PreCheck, newKnownHashes())
}

// compareHere loads the target's hashes while the source is busy with the PreCheck, or with the first rows.
// What is wrong with them counts only if the key holds.
func (r *read) compareHere(ctx context.Context, preCheck decide.PreCheck, known *knownHashes) (*decide.Fallback, error) {
	scope := scopeOf(r.decision)
	go known.load(func() (*rowhash.Set, bool, error) { return scope.loadHashes(ctx, &r.hashSets, r.decision.Facts.Found.Rows()) })
	defer func() { <-known.loaded }()
	if fallback, err := r.preCheck(ctx, preCheck); fallback != nil || err != nil {
		return fallback, err
	}
	if !r.decision.ReadsAhead() || r.split.Len() > 1 {
		<-known.loaded
		if fallback, err := r.checkNewKey(ctx); fallback != nil || err != nil {
			return fallback, err
		}
		if known.err != nil {
			return nil, known.err
		}
		if !known.sound {
			return decide.UnsoundHashes(), nil
		}
	}

	if err := r.stageNewRows(ctx, scope, known); err != nil {
		if errors.Is(err, errUnsound) {
			return decide.UnsoundHashes().InNewSnapshot(), nil
		}
		return nil, err
	}
	if err := r.endRead(); err != nil {
		return nil, err
	}
	staged := &r.delta.Staged
	removals, sound, err := scope.removals(ctx, r.tools.Target, known.set, staged.Candidate)
	if err != nil {
		return nil, err
	}
	if !sound {
		return decide.UnsoundHashes(), nil
	}
	staged.Removed = int64(len(removals))
	staged.Removals, err = r.tools.Target.StageRemovals(ctx, removals)
	return nil, err
}

// endRead applies the Shrink guard at once, so that the removal of a whole table is not staged only to be refused.
func (r *read) endRead() error {
	r.tools.Progress.SetRowsRead(r.delta.Findings.Read)
	r.tools.Progress.Step(api.StepCheck)
	return r.decision.GuardShrink(r.delta.Findings.Read)
}

// stageNewRows streams the snapshot once, and meanwhile stages each row whose hash is not known.
func (r *read) stageNewRows(ctx context.Context, scope scope, known *knownHashes) error {
	r.tools.Progress.Step(api.StepRead)
	scanner, staged := r.newScanner(scope.window == nil), &r.delta.Staged
	err := pipe(ctx, staged.Rows.Replace,
		func(ctx context.Context, send sender) (err error) {
			if r.split.Len() > 1 {
				return r.scanRanges(ctx, scanner, known, send)
			}
			r.delta.Findings, err = scanner.scan(ctx, r.snapshot, scope.window, known, send)
			return err
		},
		func(ctx context.Context, batches batches) (err error) {
			staged.Candidate, err = r.tools.Target.Stage(ctx, staged.Rows, batches, known.set.Bytes())
			return err
		})
	if err != nil || scanner.order.Tallies {
		return err
	}
	return r.tallyAllRows(ctx, r.delta.Findings.Tallies)
}

// newScanner returns one that takes the audits' figures on the way, if tallies is set.
func (r *read) newScanner(tallies bool) *scanner {
	d := r.decision
	order := scanOrder{Columns: d.Columns, At: d.Facts.Now, Evidence: d.Next.Evidence, Split: r.split, Tallies: tallies}
	if d.Mode == api.ModeFull {
		order.Evidence = watermark.Initial(d.Columns)
	}
	if key := d.Key.Columns; d.Mode == api.ModeRowHash && len(key) == 1 && axis.IsWhole(key[0]) {
		order.NumberKey = &key[0]
	}
	if d.Window != nil {
		order.WindowFrom = d.Window.From
	}
	return &scanner{order: order, tools: r.tools, auditor: r.delta.Auditor, watermark: d.Watermark}
}

// tallyAllRows reads the columns that the audits need, where the scan does not give their figures.
func (r *read) tallyAllRows(ctx context.Context, into *audit.Tallies) error {
	columns := r.delta.Auditor.Tallied()
	if columns == nil {
		return nil
	}
	only := taps{newTap(r.snapshot, columns, columns, into.Add)}
	if err := r.snapshot.Read(ctx, columns, only.add); err != nil {
		return err
	}
	only.flush()
	return nil
}
