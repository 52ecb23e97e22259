package key

import (
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Declared are the keys that a source keeps unique, best first.
type Declared struct {
	Keys []Key
	// OnView says that they are those of a view's index. They are used at once, but checked like any key of a view.
	OnView bool
}

// Choice is the key that a run works with, if any.
type Choice struct {
	Key     Key
	Columns schema.Columns
	Origin  api.KeyOrigin
	// Gone lists the columns of the key in use that the relation no longer has.
	Gone []string
	// Enforced keys are kept unique by the source, and start on RowHash. Trusted ones need no PreCheck either.
	Enforced, Trusted bool
	// OnTrial marks a former or refused key, which has to hold on a Full load before it is used again.
	OnTrial bool
}

// Choose picks the spec's key, else one that the source declares, else the one
// in use, else the former one.
func Choose(state State, task api.TaskPlan, declared Declared, columns schema.Columns) (Choice, error) {
	key, origin, err := preferred(state, task, declared.Keys, columns)
	if err != nil || key == nil {
		return Choice{}, err
	}
	choice := Choice{Key: key, Origin: origin, OnTrial: key.Equal(state.Former) || key.Equal(state.Refused)}
	choice.Columns, choice.Gone = columns.Only(key)
	switch {
	case choice.Gone == nil:
		choice.Key = choice.Columns.Names()
		choice.Enforced = slices.ContainsFunc(declared.Keys, key.Covers)
		choice.Trusted = choice.Enforced && !declared.OnView
	case choice.OnTrial:
		return Choice{}, nil
	}
	return choice, nil
}

func preferred(state State, task api.TaskPlan, declared []Key, columns schema.Columns) (Key, api.KeyOrigin, error) {
	if len(task.Key.Columns) > 0 {
		key, err := fromSpec(state, task, columns)
		return key, api.KeyFromSpec, err
	}
	synced := Key(columns.Hashed().Names())
	usable := slices.DeleteFunc(slices.Clone(declared), func(key Key) bool {
		// A key that was promoted in place of a rejected one keeps its place.
		return !synced.Covers(key) || state.rejected(key) && state.InUse != nil && !key.Equal(state.InUse)
	})
	switch {
	case slices.ContainsFunc(usable, state.InUse.Equal):
		return state.InUse, api.KeyDeclared, nil
	case len(usable) > 0:
		return usable[0], api.KeyDeclared, nil
	case state.InUse != nil:
		return state.InUse, api.KeyDiscovered, nil
	}
	return state.Former, api.KeyDiscovered, nil
}

func fromSpec(state State, task api.TaskPlan, columns schema.Columns) (Key, error) {
	found, err := columns.Find("key.columns", task.Key.Columns...)
	if err == nil {
		named, _ := columns.Only(found)
		if err := named.RefuseUnhashed("key.columns"); err != nil {
			return nil, fault.New(api.ReasonInvalidSpec, "%s: %w", task.Relation, err)
		}
		return slices.Compact(slices.Sorted(slices.Values(found))), nil
	}
	// A key that once worked has lost a column, which is a downgrade. Any other is a mistake.
	for _, known := range []Key{state.InUse, state.Former} {
		if len(known) == len(task.Key.Columns) && !slices.ContainsFunc(task.Key.Columns, func(typed api.Identifier) bool {
			return len(names.Match(string(typed), known)) == 0
		}) {
			return known, nil
		}
	}
	return nil, fault.New(api.ReasonInvalidSpec, "%s: %w", task.Relation, err)
}
