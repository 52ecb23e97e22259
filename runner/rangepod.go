package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// Range is one of those in an api.Delegation.
type Range struct {
	Task, Ticket string
	// Index counts from 0.
	Index int
}

// RunRange reads a range for the run whose plan this is, and leaves its changes and its report in the warehouse. It can be repeated,
// even side by side. A failure that a new try would not mend is reported too, so an error means that the range is still to be read.
func RunRange(ctx context.Context, plan api.Plan, secrets Secrets, which Range, observer Observer) (err error) {
	i := slices.IndexFunc(plan.Tasks, func(task api.TaskPlan) bool { return task.Name == which.Task })
	if i < 0 || plan.Destination.Snowflake == nil {
		return fmt.Errorf("the plan has no task %q that loads Snowflake", which.Task)
	}
	p := &rangePod{attempt: &attempt{run: &run{plan: plan, secrets: secrets, observer: observer}, task: plan.Tasks[i]}, index: which.Index}
	if p.budget, err = budgetFor(plan); err != nil {
		return err
	}
	defer limitGo(p.budget)()
	destination, err := openSnowflake(ctx, plan, secrets)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, destination.Close()) }()

	p.warehouse, p.share = destination, destination.Share(p.task.Target, p.task.Name, which.Ticket)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		p.share.CleanUp(ctx)
	}()
	return p.do(ctx)
}

// rangePod is one try at one range.
type rangePod struct {
	*attempt
	index int
	share warehouse.Share
	order rangeOrder
}

func (p *rangePod) do(ctx context.Context) error {
	p.step(api.StepDescribe)
	text, err := p.share.Order(ctx)
	if err == nil {
		err = json.Unmarshal(text, &p.order)
	}
	if err != nil {
		return err
	}
	if p.index < 0 || p.index >= p.order.Split.Len() {
		return fmt.Errorf("the read has %d ranges, and none with index %d", p.order.Split.Len(), p.index)
	}

	report, err := p.read(ctx)
	switch reason := fault.Reason(err); {
	case errors.Is(err, warehouse.ErrUnsound):
		report = rangeReport{Unsound: true}
	case err != nil && (ctx.Err() != nil || slices.Contains(passing, reason)):
		return err
	case err != nil:
		report = rangeReport{Failure: newRangeError(err)}
	}
	if text, err = json.Marshal(report); err != nil {
		return err
	}
	return p.share.Deliver(ctx, p.index, text)
}

// passing are the reasons for which only the range is tried again. The warehouse's own errors have none.
var passing = []api.Reason{"", api.ReasonSourceUnreachable, api.ReasonDestinationUnreachable}

func (p *rangePod) read(ctx context.Context) (report rangeReport, err error) {
	scanner, err := p.newScanner()
	if err != nil {
		return report, err
	}
	window := p.order.Split.Range(p.index)
	var known *rowhash.Set
	if p.order.Write == warehouse.WriteMerge {
		if report.Hashes, err = p.share.Count(ctx, window); err == nil {
			known, err = p.loadHashes(report.Hashes, func(each func(rowhash.Hash) bool) error { return p.share.Hashes(ctx, window, report.Hashes, each) })
		}
		if err != nil {
			return report, err
		}
	}

	p.step(api.StepRead)
	err = p.join(ctx, p.order.meeting, p.task.Where, p.order.Columns, func(snapshot source.Snapshot) error {
		return stage(ctx, p.share, warehouse.Load{Write: p.order.Write, Columns: p.order.Columns}, func(ctx context.Context, send sender) (err error) {
			report.Findings, err = scanner.scan(ctx, snapshot, window, known, send, p.advance)
			return err
		})
	})
	if err != nil {
		return report, err
	}
	p.rowsRead = report.Findings.Read
	if p.step(api.StepCheck); known != nil {
		report.Removals, err = stageRemovals(ctx, p.share, known.TakeUnseen())
	}
	return report, err
}

func (p *rangePod) newScanner() (_ *scanner, err error) {
	c := &scanner{scanOrder: p.order.scanOrder, strict: p.task.StrictValues, limits: p.warehouse.Limits()}
	if c.auditor, err = audit.New(p.task, c.Columns); err == nil && p.task.Mode == api.ModeWatermark {
		c.watermark, err = watermark.Settle(p.task, c.Columns)
	}
	return c, err
}
