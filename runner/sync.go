package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// syncing is an attempt that has its snapshot of the source.
type syncing struct {
	*attempt
	relation names.Relation
	owner    warehouse.Owner
	snapshot source.Snapshot
	// at is the time of the rows that the attempt writes.
	at time.Time
	// columns are those that are read.
	columns schema.Columns
	// reshaped says that they differ from the last run's, and so that every row does.
	reshaped bool
	// emptied names the columns that the history has to forget.
	emptied []string
	choice  key.Choice
	// preChecked says that the PreCheck has been seen to.
	preChecked bool
	auditor    *audit.Auditor
	// watermark is set in that mode.
	watermark *watermark.Settings
	// copyAside is where an adopted table's old contents go.
	copyAside string
	// dividers are the columns that a whole read may be split by. split counts once it has been divided.
	dividers schema.Columns
	split    partition.Split
	divided  bool
	// seenByAll has the watermark column as it was before any range took a snapshot of its own.
	seenByAll *axis.Span
}

// claim comes before the snapshot, so that a later claim means later rows.
func (a *attempt) claim(ctx context.Context) (s *syncing, err error) {
	s = &syncing{attempt: a}
	if s.relation, s.owner, err = a.resolve(ctx); err != nil {
		return nil, err
	}
	// A task that will be refused must not fence off the table's owner.
	if a.allows(api.GuardAdopt) || foreignness(*a.found, s.owner) == "" {
		err = a.look(ctx, a.target.Claim)
	}
	s.at = a.now()
	return s, err
}

// now returns the time for rows that are written, which is after that of all before, whatever another pod's clock said.
func (a *attempt) now() time.Time {
	at := time.Now().UTC().Truncate(time.Microsecond)
	if last := a.next.WrittenAt; !at.After(last) {
		return last.Add(time.Microsecond)
	}
	return at
}

func (s *syncing) sync(ctx context.Context) (_ api.TaskResult, err error) {
	s.step(api.StepDescribe)
	if s.snapshot, err = s.source.Open(ctx, s.relation, s.task.Where); err != nil {
		return api.TaskResult{}, err
	}
	defer func() { s.snapshot.Close() }() // A PreCheck that cannot run replaces it.
	if err := s.decide(ctx); err != nil {
		return api.TaskResult{}, err
	}

	s.next.Strict = s.task.StrictValues
	if s.detour.miscounted != "" {
		s.tellOfMiscount(s.detour.miscounted)
	} else if s.mayMerge() {
		if result, err := s.merge(ctx); !errors.Is(err, errReload) {
			return result, err
		}
	}
	return s.reload(ctx)
}

func (a *attempt) resolve(ctx context.Context) (names.Relation, warehouse.Owner, error) {
	if a.sourceErr != nil {
		return names.Relation{}, warehouse.Owner{}, a.sourceErr
	}
	typed, err := names.ParseRelation(a.task.Relation)
	if err != nil {
		return names.Relation{}, warehouse.Owner{}, fault.New(api.ReasonInvalidSpec, "%w", err)
	}
	relation, err := a.source.Resolve(ctx, typed)
	owner := warehouse.Owner{Namespace: a.plan.Namespace, Pipeline: a.plan.Pipeline, Relation: relation.String()}
	owner.Host, owner.Database = a.source.Location()
	return relation, owner, err
}

func (a *attempt) allows(guard api.Guard) bool {
	return slices.Contains(a.plan.Allow, guard) && !a.task.TakenAlong
}

// decide settles all that can be before a row is read.
func (s *syncing) decide(ctx context.Context) (err error) {
	if err := s.settleShape(s.owner); err != nil {
		return err
	}
	if err := s.settleHistory(ctx); err != nil {
		return err
	}
	if err := s.openLog(ctx, s.columns, s.reshaped); err != nil {
		return err
	}
	if s.auditor, err = audit.New(s.task, s.columns); err != nil {
		return err
	}
	if err := s.findDividers(); err != nil {
		return err
	}
	if s.task.Mode == api.ModeFull {
		s.next.Keys.SetAside()
		return nil
	}
	if s.task.Mode == api.ModeWatermark {
		if s.watermark, err = watermark.Settle(s.task, s.columns); err != nil {
			return err
		}
	}

	if s.choice, err = key.Choose(s.next.Keys, s.task, s.snapshot.Keys(), s.columns); err != nil {
		return err
	}
	s.next.Keys.Reconsider(s.choice)
	if s.choice.Gone != nil {
		return s.reject(preCheck, s.choice.Key, fmt.Sprintf("column %s is gone", names.List(s.choice.Gone)))
	}
	return nil
}

// mayMerge reports whether the run can try to write only what changed. It goes
// incremental only on evidence: a key, and a table that earlier runs left in this shape.
func (s *syncing) mayMerge() bool {
	switch table, stored := s.found.Table, s.stored(); {
	case s.plan.Action == api.ActionFull || s.task.Mode == api.ModeFull:
	case s.choice.Key == nil || s.choice.Gone != nil || s.choice.OnTrial:
	case table == nil || stored.Columns == nil || s.copyAside != "":
	case s.reshaped || !table.Fits(s.next.Columns):
	case s.task.StrictValues && !stored.Strict: // Unchanged rows are never decoded, and may hold substitutes.
	default:
		return true
	}
	return false
}

// reload stages every row and replaces the target's contents.
func (s *syncing) reload(ctx context.Context) (api.TaskResult, error) {
	read, err := s.readAll(ctx)
	if err != nil {
		return api.TaskResult{}, err
	}
	s.snapshot.Close() // The source need not hold its locks through the key search.

	s.step(api.StepCheck)
	if err := s.guardShrink(); err != nil {
		return api.TaskResult{}, err
	}
	if s.task.Mode != api.ModeFull {
		if err := s.settleKey(ctx, s.target.Staged(), s.rowsRead, s.choice); err != nil {
			return api.TaskResult{}, err
		}
	}

	mode := api.ModeFull
	if s.found.Table == nil && s.found.State == nil && s.choice.Enforced && s.next.Keys.InUse != nil && s.plan.Action == api.ActionSync {
		mode = api.ModeRowHash // A table with a declared key starts there. Its first run finds every row new.
	}
	s.tellOf(read)
	s.noteContent(read)
	s.moveMark(read)
	s.weighEvidence(read.Witness.AfterFull(), "a Full load has started the count anew")
	if lost := s.target.Loses(s.next.Columns); lost != "" {
		s.warn(api.ReasonTargetReloaded, "the table was rebuilt without %s that it had been given: add them again", lost)
	}
	result, err := s.publishRows(ctx, warehouse.Publication{Write: warehouse.WriteReplace, Rows: s.rowsRead, CopyAside: s.copyAside}, mode,
		api.RowCounts{Read: s.rowsRead, Inserted: s.rowsRead, Deleted: s.rowsBefore()})
	return result, s.asRowCountAudit(err)
}

func (s *syncing) readAll(ctx context.Context) (readResult, error) {
	if err := s.divide(ctx); err != nil {
		return readResult{}, err
	}
	if s.delegator() != nil {
		return s.readInPods(ctx, warehouse.WriteReplace)
	}
	return s.read(ctx, nil, nil)
}

// noteContent has a Full load count as a change, unless it writes the very rows that the last one did.
func (s *syncing) noteContent(read readResult) {
	sum := fmt.Sprintf("%016x%016x", read.Sum.Hi, read.Sum.Lo)
	if s.next.Sum != sum || s.startsAfresh() || s.rowsBefore() != s.rowsRead || !s.found.Table.Fits(s.next.Columns) {
		s.next.Sum, s.next.ContentID = sum, s.newContentID()
	}
}

// startsAfresh reports whether the table's rows may change in ways that their hashes do not show.
func (s *syncing) startsAfresh() bool {
	return s.plan.Action == api.ActionFull || s.reshaped || s.copyAside != "" || !s.hasOwnRows() || !s.found.Table.Fits(s.stored().Columns)
}

func (a *attempt) newContentID() string { return names.Digest(a.plan.RunID, a.task.Name) }

func (s *syncing) guardShrink() error {
	if s.copyAside != "" || s.allows(api.GuardShrink) { // With a copy, no row is lost.
		return nil
	}
	return checkShrink(s.task, s.rowsBefore(), s.rowsRead)
}

// tellOf adds the warnings about the read that is going to be published.
func (s *syncing) tellOf(read readResult) {
	for _, warning := range read.Warnings {
		s.warn(warning.Reason, "%s", warning.Message)
	}
	for _, warning := range read.Substitutes.Warnings(s.columns) {
		s.warn(api.ReasonValuesSubstituted, "%s", warning)
	}
	if read.window == nil && s.rowsRead == 0 && s.rowsBefore() > 0 {
		s.warn(api.ReasonTargetEmptied, "%s returned no rows, so %s is now empty. It had %d", s.task.Relation, s.task.Target, s.rowsBefore())
	}
}
