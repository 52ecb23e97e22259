package key

// This file is about keys that tell the rows apart, but do not stay with them.

import (
	"context"
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/definition"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// MadeUp says which column of a key the view makes up, and from what. It is empty if none does.
// A time such as now() - n hours may be a sound key, so only a run can speak against that.
func MadeUp(key Key, generated definition.Generated) string {
	for _, name := range key {
		if kind := generated[name]; kind != "" && kind != definition.Clock {
			return fmt.Sprintf("the view takes %q from %s", name, kind.Origin())
		}
	}
	return ""
}

// Identifying reports whether rows that agree in these columns are likely to be the same. One plain column, such as a rank, may just pass from row to row.
func Identifying(columns schema.Columns) bool {
	return len(columns) > 1 || len(columns) == 1 && isIdentifier(columns[0].Name)
}

// Doubt says why a key that holds may not identify the rows, or nothing if there is no such reason.
func (k Keeper) Doubt(key Key) string {
	if why := MadeUp(key, k.Generated); why != "" || key == nil || !key.Equal(k.State.Moved) {
		return why
	}
	return "an earlier run saw rows move between its values"
}

// neverLasts reports whether a column has new values in each read.
func (k Keeper) neverLasts(column schema.Column) bool {
	return k.Generated[column.Name] == definition.Random || k.Generated[column.Name] == definition.Sequence
}

// unstable returns what a key must not cover if it is to stay with its rows.
func (k Keeper) unstable() (all []Key) {
	for _, column := range k.Columns {
		if kind := k.Generated[column.Name]; kind != "" && (kind != definition.Clock || column.Type.Kind != landing.Date) {
			all = append(all, Key{column.Name})
		}
	}
	if k.State.Moved != nil {
		all = append(all, k.State.Moved)
	}
	return all
}

// best returns a stable key if there is one without an amount. A row number comes next, since it still spares writes.
func (k Keeper) best(ctx context.Context, rows Rows) (Found, error) {
	columns, unstable := slices.DeleteFunc(slices.Clone(k.Columns), k.neverLasts), k.unstable()
	found, err := Search(ctx, rows, columns, unstable...)
	mayDoBetter := slices.ContainsFunc(unstable, Key(columns.Names()).Covers) && k.State.InUse == nil
	if err == nil && (found.Key == nil || found.HasAmount) && mayDoBetter {
		var other Found
		if other, err = Search(ctx, rows, columns); other.Key != nil && !other.HasAmount {
			found = other
		}
	}
	for _, column := range k.Columns {
		if k.neverLasts(column) {
			found.LeftOut = append(found.LeftOut, column.Name)
		}
	}
	return found, err
}

// Stable looks for a key to take the place of one that is not. It finds none with an amount, since that would be no better.
func (k Keeper) Stable(ctx context.Context, rows Rows, inPlaceOf Key) (Key, error) {
	unstable := k.unstable()
	if MadeUp(inPlaceOf, k.Generated) == "" {
		unstable = append(unstable, inPlaceOf)
	}
	found, err := Search(ctx, rows, k.Columns, unstable...)
	if err != nil || found.HasAmount {
		return nil, k.excuse(ctx, err)
	}
	return found.Key, nil
}

// WarnUnstable says why the key in use does not identify the rows. A better one, which has to hold on so many rows, is offered if Promote could use it.
func (k Keeper) WarnUnstable(why string, better Key, rows int64) {
	cure := "Add the main table's key to the view's SELECT"
	switch {
	case better == nil:
	case k.State.Origin == api.KeyDiscovered:
		cure = fmt.Sprintf("To use %s instead, %s", better, howToPromote)
		k.offer(Found{Key: better}, rows)
	default:
		cure = fmt.Sprintf("To use %s instead, name it in key.columns", better)
	}
	k.Events.Warn(api.ReasonKeyUnstable, "key %s tells the rows apart, but does not stay with them: %s. "+
		"The target is right, but the counts of inserts, updates and deletes may not be. %s", k.State.InUse, why, cure)
}

// reviewInUse follows a Full load on which the key held. One that the spec names is the user's own choice.
func (k Keeper) reviewInUse(ctx context.Context, rows Rows, count int64) error {
	why := k.Doubt(k.State.InUse)
	if why == "" || k.State.Origin != api.KeyDiscovered || count == 0 {
		return nil
	}
	better, err := k.Stable(ctx, rows, k.State.InUse)
	if err == nil {
		k.WarnUnstable(why, better, count)
	}
	return err
}

// warnOfMadeUpIdentifier is for a search that has found nothing, where a column looks like the key.
func (k Keeper) warnOfMadeUpIdentifier() {
	for _, column := range k.Columns {
		if k.neverLasts(column) && isIdentifier(column.Name) {
			k.Events.Warn(api.ReasonKeyUnstable, "%s, so none of its values would survive a run, and it is not used as a key. "+
				"Add the main table's key to the view's SELECT", MadeUp(Key{column.Name}, k.Generated))
			return
		}
	}
}

// PairsBy returns the key by which the history may tell an update from a delete after a Full load, if any.
func (k Keeper) PairsBy() Key {
	switch inUse := k.State.InUse; {
	case k.Doubt(inUse) == "" || k.State.Origin != api.KeyDiscovered:
		return inUse
	case MadeUp(inUse, k.Generated) != "":
		return k.State.Candidate
	}
	return nil // Rows may have moved only once, so the candidate need be no better.
}
