package task

import (
	"context"
	"errors"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// stalePauses come before each new snapshot in the place of one that did not hold. Oracle refuses one for some seconds after DDL.
var stalePauses = []time.Duration{0, 5 * time.Second}

// group is tasks that share one snapshot and one transaction.
type group struct {
	env     *Env
	members []*member
	// culprit is the member whose work has ended the pass, if it was any one's.
	culprit *member

	// claimed says that every member has been claimed for the present snapshot.
	claimed bool
	// releaseSource is set while the source holds one moment for all members.
	releaseSource func()
	// staleSnapshots counts those that did not hold.
	staleSnapshots int
}

func newGroup(env *Env, tasks []api.TaskPlan, failed map[string]bool) *group {
	g, pending, started := &group{env: env}, map[string]*state.State{}, time.Now()
	for _, task := range tasks {
		g.members = append(g.members, newMember(env, task, started, failed, pending))
	}
	return g
}

// run makes passes until one publishes or fails.
func (g *group) run(ctx context.Context) []api.TaskResult {
	defer g.cleanUp(ctx)
	for {
		fallback, err := g.pass(ctx)
		if err != nil {
			fallback = g.fallbackFor(ctx, err)
		}
		if fallback == nil {
			return g.results(ctx, err)
		}
		if err := g.fallBack(ctx, *fallback); err != nil {
			return g.results(ctx, err)
		}
	}
}

// pass goes through the flow, less what an earlier pass has done that still holds.
func (g *group) pass(ctx context.Context) (*decide.Fallback, error) {
	g.culprit = nil
	if err := g.claim(ctx); err != nil {
		return nil, err
	}
	for _, m := range g.unfinished() {
		var fallback *decide.Fallback
		err := g.as(ctx, m, func(ctx context.Context) (err error) {
			fallback, err = m.prepare(ctx)
			return err
		})
		if fallback != nil || err != nil {
			g.culprit = m
			return fallback, err
		}
	}
	g.endSnapshot() // The source need not hold its locks through the commit.
	return nil, g.commit(ctx)
}

// unfinished returns the members that have no result yet.
func (g *group) unfinished() (members []*member) {
	for _, m := range g.members {
		if !m.finished {
			members = append(members, m)
		}
	}
	return members
}

// as does a piece of a member's work within its timeout, and blames it for an error.
func (g *group) as(ctx context.Context, m *member, work func(context.Context) error) error {
	ctx, cancel := withTaskTimeout(ctx, m.tools.Task)
	defer cancel()
	err := work(ctx)
	if err == nil {
		return nil
	}
	g.culprit = m
	if cause := context.Cause(ctx); fault.Reason(cause) == api.ReasonTimeout && !outranksTimeout(ctx, err) {
		return cause
	}
	return err
}

// claim comes before the snapshot, so that a later claim means later rows.
func (g *group) claim(ctx context.Context) (err error) {
	if g.claimed {
		return nil
	}
	var relations []names.Relation
	for _, m := range g.unfinished() {
		if err := g.as(ctx, m, m.claim); err != nil {
			return err
		}
		if sync, ok := m.job.(*syncJob); ok && !m.finished {
			relations = append(relations, sync.origin.Relation)
		}
	}
	if g.env.Plan.Together && relations != nil {
		g.releaseSource, err = g.env.Source.Hold(ctx, relations)
	}
	g.claimed = err == nil
	return err
}

func (g *group) commit(ctx context.Context) error {
	members := g.unfinished()
	if members == nil {
		return nil
	}
	parts := make([]sqlcore.Part, len(members))
	for i, m := range members {
		m.tools.Progress.Step(api.StepPublish)
		parts[i] = *m.part
		parts[i].Run = func(ctx context.Context, work func(context.Context) error) error { return g.as(ctx, m, work) }
	}
	if err := sqlcore.Commit(ctx, parts); err != nil {
		return err
	}
	for _, m := range members {
		m.record.finish()
	}
	return nil
}

// fallbackFor returns nil unless another pass can get around an error.
func (g *group) fallbackFor(ctx context.Context, err error) *decide.Fallback {
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, audit.ErrAborted):
		return &decide.Fallback{Redo: decide.RedoCommit}
	case errors.Is(err, source.ErrStale):
		if !g.awaitNewSnapshot(ctx) {
			return nil
		}
		if sync := g.culpritSync(); sync != nil && errors.Is(err, source.ErrSnapshotRefused) {
			sync.origin.SnapshotRefused = true
		}
		return &decide.Fallback{Redo: decide.RedoSnapshot}
	case g.culpritSync() != nil:
		return g.culpritSync().fallbackAfterCommit(err)
	}
	return nil
}

func (g *group) culpritSync() *syncJob {
	if g.culprit == nil {
		return nil
	}
	sync, _ := g.culprit.job.(*syncJob)
	return sync
}

// awaitNewSnapshot reports whether there is another try, once it is time for that.
func (g *group) awaitNewSnapshot(ctx context.Context) bool {
	g.endSnapshot()
	if g.staleSnapshots == len(stalePauses) {
		return false
	}
	g.staleSnapshots++
	select {
	case <-time.After(stalePauses[g.staleSnapshots-1]):
		return true
	case <-ctx.Done():
		return false
	}
}

// fallBack discards what the next pass has to do again.
func (g *group) fallBack(ctx context.Context, fallback decide.Fallback) error {
	if fallback.Redo == decide.RedoCommit {
		return nil
	}
	if sync := g.culpritSync(); sync != nil {
		sync.fallbacks = append(sync.fallbacks, fallback)
	}
	again := []*member{g.culprit}
	if fallback.Redo == decide.RedoSnapshot {
		g.endSnapshot()
		again, g.claimed = g.unfinished(), false
	}
	for _, m := range again {
		if err := g.as(ctx, m, m.discard); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) endSnapshot() {
	for _, m := range g.members {
		if sync, ok := m.job.(*syncJob); ok {
			sync.closeSnapshot()
		}
	}
	if g.releaseSource != nil {
		g.releaseSource()
		g.releaseSource = nil
	}
}

func (g *group) cleanUp(ctx context.Context) {
	g.endSnapshot()
	for _, m := range g.members {
		m.cleanUp(ctx)
	}
}

func (g *group) results(ctx context.Context, err error) []api.TaskResult {
	concernsAll := g.culprit == nil || ctx.Err() != nil || errors.Is(err, warehouse.ErrSuperseded)
	results := make([]api.TaskResult, len(g.members))
	for i, m := range g.members {
		target := m.tools.Task.Target
		switch {
		case err == nil:
			results[i] = m.record.result
		case concernsAll || m == g.culprit:
			results[i] = m.record.failure(ctx, m.job.explain(err))
		case m.tools.Target.Redefined():
			results[i] = m.record.failure(ctx, fault.New(api.ReasonNotPublished, "%s failed, and the Pipeline publishes together. %s has its new "+
				"definition, since %s cannot take that back, but shows its upstreams' old rows: mend that task",
				g.culprit.tools.Task.Name, target, g.env.Warehouse.Dialect.Product))
		default:
			results[i] = m.record.failure(ctx, fault.New(api.ReasonNotPublished,
				"%s failed, and the Pipeline publishes together, so %s is unchanged: mend that task", g.culprit.tools.Task.Name, target))
		}
	}
	return results
}
