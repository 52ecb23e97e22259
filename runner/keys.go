package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
)

// The checks that can reject a key.
const (
	preCheck  = "PreCheck"
	postCheck = "PostCheck"
)

// reject records a downgrade, or returns an error if the task is to fail instead.
// A Full run that someone asked for is the way past onRejected: Fail.
func (a *attempt) reject(check string, rejected key.Key, why string) error {
	message := fmt.Sprintf("[%s] Merge key %s rejected: %s", check, rejected, why)
	if a.task.Key.OnRejected == api.OnRejectedFail && a.plan.Action != api.ActionFull {
		return fault.New(api.ReasonKeyRejected, "%s. key.onRejected is Fail, so the target is unchanged: "+
			"mend the source, or change key.columns. Action Full (viewsync run --full) accepts the downgrade, "+
			"after which every run loads Full until the key holds again", message)
	}
	a.next.Keys.Reject(rejected, message, time.Now())
	a.warn(api.ReasonSyncMethodDowngraded, "%s", message)
	return nil
}

func (a *attempt) justDowngraded() bool {
	return slices.ContainsFunc(a.events, func(event api.Event) bool { return event.Reason == api.ReasonSyncMethodDowngraded })
}

// use puts a key that holds on the target's rows to use.
func (a *attempt) use(holding key.Key, origin api.KeyOrigin) {
	if !holding.Equal(a.next.Keys.InUse) {
		a.tell(api.ReasonPromoted, "now on %s with key %s, %s", a.task.Mode, holding, key.OriginText(origin))
	}
	a.next.Keys.Use(holding, origin)
}

// offer makes a key the candidate.
func (a *attempt) offer(holding key.Key, rows int64) {
	caveat := ""
	if former := a.next.Keys.Former; former != nil && !former.Equal(holding) {
		caveat = fmt.Sprintf(", but is only a candidate: in place of %s it could hide duplicated rows", former)
	}
	if !holding.Equal(a.stored().Keys.Candidate) {
		a.tell(api.ReasonKeyDiscovered, "key %s tells all %d rows apart%s", holding, rows, caveat)
	}
	a.next.Keys.Candidate = holding
}

// settleKey decides, on rows that were loaded whole, which key the next run gets.
func (a *attempt) settleKey(ctx context.Context, rows key.Rows, count int64, choice key.Choice) error {
	a.next.Keys.Candidate = nil // It was found in other rows.
	// Zero rows are no evidence for a key that is on trial, or for a new one.
	if choice.Key != nil && !a.justDowngraded() && (count > 0 || !choice.OnTrial) {
		if holds, err := a.tryKey(ctx, rows, choice); holds || err != nil {
			return err
		}
	}
	if count == 0 || len(a.task.Key.Columns) > 0 || time.Now().Before(a.next.Keys.RestUntil) {
		return nil
	}
	found, err := a.search(ctx, rows, count)
	first := a.next.Keys.Former == nil && a.next.Keys.Refused == nil
	if found.Key != nil && !found.HasAmount && first && a.task.Key.Promotion == api.PromotionAutomatic {
		a.use(found.Key, api.KeyDiscovered)
	}
	return err
}

func (a *attempt) tryKey(ctx context.Context, rows key.Rows, choice key.Choice) (holds bool, err error) {
	counts, err := rows.Count(ctx, choice.Columns)
	switch {
	case err != nil:
		return false, err
	case !counts.Holds() && choice.Key.Equal(a.next.Keys.Refused): // Told already.
		return false, nil
	case !counts.Holds():
		return false, a.reject(postCheck, choice.Key, counts.String())
	case choice.OnTrial && choice.Origin == api.KeyDiscovered && a.task.Key.Promotion == api.PromotionManual:
		a.offer(choice.Key, counts.Rows)
	default:
		a.use(choice.Key, choice.Origin)
	}
	return true, nil
}

// search looks for a key, and offers what it finds if that is not the one in use.
func (a *attempt) search(ctx context.Context, rows key.Rows, count int64) (key.Found, error) {
	started := time.Now()
	found, err := key.Search(ctx, rows, a.next.Columns.Synced())
	if err != nil {
		if ctx.Err() != nil || !a.plan.Action.Loads() {
			return key.Found{}, err
		}
		// The rows are loaded, and worth more than a key.
		a.warn(api.ReasonKeySearchFailed, "the search for a key failed, and is left to the next run: %v", err)
		return key.Found{}, nil
	}

	keys := &a.next.Keys
	if keys.InUse != nil && (found.Key == nil || found.Key.Equal(keys.InUse)) {
		keys.Candidate = nil
		return found, nil
	}
	// Right after a downgrade, duplicates are the likely cause and the advice would mislead.
	isNews := keys.Refused == nil && (!keys.Fruitless || !a.plan.Action.Loads())
	if keys.RecordSearch(found, started, time.Now()); found.Key != nil {
		a.offer(found.Key, count)
	} else if isNews {
		a.tell(api.ReasonNoKeyFound, "staying on Full: %s", keys.NoKeyAdvice())
	}
	return found, nil
}
