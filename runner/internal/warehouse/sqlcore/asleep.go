package sqlcore

// A target that is asleep goes by its note, and has no claim. Its run ends in one of two ways, after its snapshot:
//
//	no change: write the note anew, and then see that nobody has claimed the target or written to it
//	a change:  claim the target if its state is still the note's, and then see that nobody has written to it, or to the note
//
// Each writes first and looks second, so of two such runs at least one notices the other.
// That is why a run with older rows cannot publish them after a later run has found the table right.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// ErrMustWake says that a target's note is out of date, or does not say enough. The task has to start again, with a claim.
var ErrMustWake = errors.New("the task cannot go by its note")

func mustWake(cause error) error {
	if cause == nil {
		return ErrMustWake
	}
	return fmt.Errorf("%w: %w", ErrMustWake, cause)
}

// ReadNote returns the state in the target's note, or nil if there is none that can be read.
func (t *Target) ReadNote(ctx context.Context) *state.State {
	listed, _ := t.shared.list(ctx, t, notePrefix) // The ordinary way meets the same error, if it matters.
	if len(listed) != 1 {
		return nil
	}
	found := decodeNote(listed[0].Comment)
	if found == nil {
		return nil
	}
	latest, err := state.Decode(found.Latest)
	if err == nil {
		t.note = found
	}
	return latest
}

// Sleep has the target go by the note that has this state, and returns it as that has it.
func (t *Target) Sleep(noted state.State) (warehouse.Found, error) {
	t.asleep = true
	t.stored = &stored{
		stateRow: stateRow{token: noted.Commit.Token, text: t.note.Stored}, columns: t.Dialect.TargetColumns(noted.Columns), rows: noted.Rows,
	}
	return t.found()
}

// Asleep reports whether the target goes by its note, which nothing has confirmed yet.
func (t *Target) Asleep() bool { return t.asleep }

// Skip ends the run of a target that is asleep, and has found no change. It holds only if confirm then returns nil, which needs no connection of the target's.
// A model always claims before it reads, so none has to learn of this.
func (t *Target) Skip(ctx context.Context, latest state.State, upstreams []api.Upstream) (confirm func(context.Context) error, err error) {
	if latest.Model == nil {
		next := *t.note
		if next.Latest, err = latest.Encode(); err == nil {
			err = t.writeNote(ctx, next)
		}
		if err != nil {
			return nil, mustWake(err)
		}
	}
	request := t.shared.requestSignatures(ctx, t.watched(latest, upstreams)...)
	return func(ctx context.Context) error {
		signatures, err := request.await(ctx)
		if err != nil || !slices.Equal(digests(signatures), t.note.Signatures) {
			return mustWake(err)
		}
		return nil
	}, nil
}

// ClaimLate claims a sync's target that is asleep. Rows may then be staged, but nothing else is known until Wake has returned.
func (t *Target) ClaimLate(ctx context.Context) error {
	if !t.asleep || t.claimed {
		return nil
	}
	if claimed, err := t.claimUnchanged(ctx); !claimed {
		return mustWake(err)
	}
	t.lateLook = t.shared.requestSignatures(ctx, warehouse.Object{Name: t.name}, warehouse.Object{Name: t.noteName()})
	return nil
}

// Wake makes a sync's target that is asleep one that was claimed before its snapshot, in all but the order.
func (t *Target) Wake(ctx context.Context) error {
	if err := t.ClaimLate(ctx); err != nil || !t.asleep {
		return err
	}
	signatures, err := t.lateLook.await(ctx)
	if err != nil || digests(signatures)[0] != t.note.Signatures[0] || !strings.Contains(signatures[1].Definition, t.note.ID) {
		return mustWake(err)
	}
	t.asleep = false
	return nil
}

// GiveUpNote has a model's target that is asleep inspected and claimed like any other.
func (t *Target) GiveUpNote() { t.asleep, t.stored = false, nil }
