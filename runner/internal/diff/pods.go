package diff

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// The pause between two polls for the ranges' reports is a tenth of the wait so far, within these.
const (
	shortestPause = time.Second
	longestPause  = 15 * time.Second
)

// failedPolls is how many polls in a row may meet an error of the warehouse's own. The ranges' work is worth a few more.
const failedPolls = 5

// rangeOrder is what the run's pod leaves in the warehouse for the pods of its ranges.
type rangeOrder struct {
	Scan     scanOrder      `json:"scan"`
	Snapshot sharedSnapshot `json:"snapshot"`
	Compares bool           `json:"compares"`
}

// rangeReport is a pod's answer. Unless it has Findings, it says why not.
type rangeReport struct {
	Findings *Findings `json:"findings,omitempty"`
	// Hashes is how many of the target's rows are in the range.
	Hashes int64 `json:"hashes"`

	Unsound bool        `json:"unsound,omitempty"`
	Failure *rangeError `json:"failure,omitempty"`
}

// rangeError is an error that has come from another pod.
type rangeError struct {
	Reason  api.Reason `json:"reason"`
	Message string     `json:"message"`
	Stale   bool       `json:"stale,omitempty"`
	Refused bool       `json:"refused,omitempty"`
}

func newRangeError(err error) *rangeError {
	return &rangeError{Reason: fault.Reason(err), Message: err.Error(), Stale: errors.Is(err, source.ErrStale), Refused: errors.Is(err, source.ErrSnapshotRefused)}
}

func (e *rangeError) Error() string { return e.Message }

func (e *rangeError) Is(target error) bool {
	return e.Stale && target == source.ErrStale || e.Refused && target == source.ErrSnapshotRefused
}

// compareInPods leaves each range to a pod. Nothing is staged until every range has been read to its end.
func (r *read) compareInPods(ctx context.Context) (*decide.Fallback, error) {
	if fallback, err := r.preCheck(ctx, r.decision.PreCheck); fallback != nil || err != nil {
		return fallback, err
	}
	if fallback, err := r.checkNewKey(ctx); fallback != nil || err != nil {
		return fallback, err
	}
	scanner := r.newScanner(r.delta.Auditor.Portable())
	r.delta.Findings = scanner.newFindings()
	answers, err := r.delegate(ctx, scanner.order)
	if err != nil {
		return nil, err
	}
	if answers.unsound {
		return decide.UnsoundHashes(), nil
	}

	var hashes int64
	for _, report := range answers.reports {
		r.addRange(report.Findings, report.Hashes)
		hashes += report.Hashes
	}
	if rows := r.decision.Facts.Found.Rows(); scopeOf(r.decision).compares && hashes != rows {
		return decide.Reload("the table's rows were changed during the run: it had %d, and then %d", rows, hashes), nil
	}
	if err := r.endRead(); err != nil {
		return nil, err
	}
	if r.delta.Staged, err = answers.mailbox.Collect(ctx, r.delta.Staged.Rows, answers.deliveries); err != nil {
		return nil, err
	}
	return r.checkRemovalsDiffer(ctx)
}

// checkRemovalsDiffer finds a hash that the target has in two ranges, which neither pod could see.
func (r *read) checkRemovalsDiffer(ctx context.Context) (*decide.Fallback, error) {
	if r.delta.Staged.Removed == 0 {
		return nil, nil
	}
	counts, err := r.tools.Target.RowsOf(r.delta.Staged.Removals).Count(ctx, schema.Columns{{Target: schema.HashColumn}})
	if err != nil || counts.Holds() {
		return nil, err
	}
	return decide.UnsoundHashes(), nil
}

// answers has one delivery for each range, and its report. A range that was read twice counts once.
type answers struct {
	mailbox    *sqlcore.Mailbox
	deliveries []sqlcore.Delivery
	reports    []rangeReport
	rowsRead   int64
	// unsound says that a range has found its hashes so, and that the others no longer matter.
	unsound bool
}

// delegate has the pods started, by way of the run's progress, and waits for them.
func (r *read) delegate(ctx context.Context, scan scanOrder) (*answers, error) {
	giveBack, err := r.tools.Pods.Take(ctx)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	shared, err := r.share(ctx)
	if err != nil {
		return nil, err
	}
	order, err := json.Marshal(rangeOrder{Scan: scan, Snapshot: shared, Compares: scopeOf(r.decision).compares})
	if err != nil {
		return nil, err
	}
	mailbox, err := r.tools.Target.Order(ctx, order)
	if err != nil {
		return nil, err
	}
	progress := r.tools.Progress
	progress.Update(func(now *api.Progress) {
		now.Awaits = &api.Delegation{Ticket: mailbox.Ticket(), Bounds: r.split.Shown()}
	})
	defer progress.Update(func(now *api.Progress) { now.Awaits = nil })
	progress.Step(api.StepRead)

	if !scan.Tallies {
		if err := r.tallyAllRows(ctx, r.delta.Findings.Tallies); err != nil {
			return nil, err
		}
	}
	all := &answers{mailbox: mailbox, deliveries: make([]sqlcore.Delivery, r.split.Len()), reports: make([]rangeReport, r.split.Len())}
	return all, r.await(ctx, all)
}

func (r *read) await(ctx context.Context, all *answers) error {
	for started, failures := time.Now(), 0; ; {
		arrived, err := all.mailbox.Deliveries(ctx)
		switch reason := fault.Reason(err); {
		case err == nil:
			failures = 0
		case reason == api.ReasonDestinationUnreachable:
		case reason == "" && failures < failedPolls && !errors.Is(err, warehouse.ErrSuperseded):
			failures++
		default:
			return err
		}
		for _, delivery := range arrived {
			if err := all.take(delivery); err != nil {
				return inRange(r.split, delivery.Range, err)
			}
		}
		r.tools.Progress.SetRowsRead(all.rowsRead)
		if all.unsound || !slices.ContainsFunc(all.reports, func(report rangeReport) bool { return report.Findings == nil }) {
			return nil
		}
		r.tools.Progress.Step(api.StepRead)
		select {
		case <-time.After(min(max(time.Since(started)/10, shortestPause), longestPause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (a *answers) take(delivery sqlcore.Delivery) error {
	report := &a.reports[delivery.Range]
	if report.Findings != nil || a.unsound {
		return nil
	}
	switch err := json.Unmarshal(delivery.Report, report); {
	case err != nil:
		return fmt.Errorf("its report cannot be read: %w", err)
	case report.Failure != nil:
		return fault.New(report.Failure.Reason, "%w", report.Failure)
	case report.Unsound:
		a.unsound = true
	default:
		a.deliveries[delivery.Range] = delivery
		a.rowsRead += report.Findings.Read
	}
	return nil
}
