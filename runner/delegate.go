package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// The pause between two looks for the ranges' reports is a tenth of the wait so far, within these.
const (
	shortestPause = time.Second
	longestPause  = 15 * time.Second
)

// failedLooks is how many looks in a row may meet an error of the warehouse's own. The ranges' work is worth a few more.
const failedLooks = 5

// rangeOrder is what the run's pod leaves in the warehouse for the pods of its ranges.
type rangeOrder struct {
	scanOrder
	meeting
	Write warehouse.Write `json:"write"`
}

// rangeReport is a pod's answer. Unless it has Findings, it says why not.
type rangeReport struct {
	Findings *findings `json:"findings,omitempty"`
	// Hashes is how many of the target's rows are in the range, and Removals how many of those are to go.
	Hashes   int64 `json:"hashes"`
	Removals int64 `json:"removals"`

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

// delegator returns the target if other pods are to read the ranges, and otherwise nil.
func (s *syncing) delegator() warehouse.Delegator {
	if !s.plan.RangesInPods || s.split.Len() == 1 {
		return nil
	}
	delegator, _ := s.target.(warehouse.Delegator)
	return delegator
}

// readInPods is read, by a pod for each range. Nothing is staged until every range has been read to its end.
func (s *syncing) readInPods(ctx context.Context, write warehouse.Write) (readResult, error) {
	s.rowsRead, s.ranges = 0, nil
	scanner := s.newScanner(write)
	scanner.Tallies = s.auditor.Portable()
	if err := s.delegate(ctx, rangeOrder{scanOrder: scanner.scanOrder, Write: write}); err != nil {
		return readResult{}, err
	}
	defer func() { s.awaits = nil }()

	result := readResult{findings: scanner.newFindings()}
	if !scanner.Tallies {
		if err := s.tallyAllRows(ctx, result.Tallies); err != nil {
			return readResult{}, err
		}
	}
	deliveries, reports, err := s.awaitRanges(ctx)
	if err != nil {
		return readResult{}, err
	}
	var hashes int64
	for _, report := range reports {
		s.addRange(result.findings, report.Findings, report.Hashes)
		hashes, result.removals = hashes+report.Hashes, result.removals+report.Removals
	}
	if write == warehouse.WriteMerge && hashes != s.rowsBefore() {
		s.warn(api.ReasonTargetReloaded, "loaded Full, because the table's rows were changed during the run: it had %d, and then %d", s.rowsBefore(), hashes)
		return readResult{}, errReload
	}

	s.awaits = nil
	s.step(api.StepRead)
	if err = s.delegator().Collect(ctx, s.load(write), deliveries); errors.Is(err, warehouse.ErrUnsound) {
		err = s.unsound()
	}
	if err != nil {
		return readResult{}, err
	}
	return result, s.endRead(ctx, result.findings)
}

// delegate has the pods started, by way of the run's progress.
func (s *syncing) delegate(ctx context.Context, order rangeOrder) (err error) {
	if order.meeting, err = s.share(ctx); err != nil {
		return err
	}
	text, err := json.Marshal(order)
	if err != nil {
		return err
	}
	ticket, err := s.delegator().Delegate(ctx, text)
	if err == nil {
		s.awaits = &api.Delegation{Ticket: ticket, Bounds: s.split.Shown()}
		s.step(api.StepRead)
	}
	return err
}

// awaitRanges returns one delivery for each range, and its report. A range that was read twice counts once.
func (s *syncing) awaitRanges(ctx context.Context) ([]warehouse.Delivery, []rangeReport, error) {
	deliveries, reports := make([]warehouse.Delivery, s.split.Len()), make([]rangeReport, s.split.Len())
	for started, failures := time.Now(), 0; ; {
		arrived, err := s.delegator().Deliveries(ctx)
		switch reason := fault.Reason(err); {
		case err == nil:
			failures = 0
		case reason == api.ReasonDestinationUnreachable:
			err = nil
		case reason == "" && failures < failedLooks && !errors.Is(err, warehouse.ErrSuperseded):
			failures, err = failures+1, nil
		}
		for _, delivery := range arrived {
			if i := delivery.Range; err == nil && reports[i].Findings == nil {
				deliveries[i], err = delivery, s.takeReport(delivery, &reports[i])
			}
		}
		if err != nil || !slices.ContainsFunc(reports, func(report rangeReport) bool { return report.Findings == nil }) {
			return deliveries, reports, err
		}
		s.step(api.StepRead)
		select {
		case <-time.After(min(max(time.Since(started)/10, shortestPause), longestPause)):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (s *syncing) takeReport(delivery warehouse.Delivery, report *rangeReport) error {
	switch err := json.Unmarshal(delivery.Report, report); {
	case err != nil:
		return inRange(s.split, delivery.Range, fmt.Errorf("its report cannot be read: %w", err))
	case report.Failure != nil:
		return inRange(s.split, delivery.Range, fault.New(report.Failure.Reason, "%w", report.Failure))
	case report.Unsound:
		return s.unsound()
	}
	s.rowsRead += report.Findings.Read
	return nil
}
