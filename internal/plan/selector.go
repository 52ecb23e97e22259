package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
)

// Selector is a Pipeline's discover, ready to match.
type Selector []selection

type selection struct {
	spec   api.Discover
	match  names.Pattern
	except []names.Pattern
}

// NewSelector reads the patterns.
func NewSelector(discover []api.Discover) (Selector, error) {
	selector := make(Selector, len(discover))
	for i, each := range discover {
		var patterns []names.Pattern
		for _, text := range append([]api.NamePattern{each.Match}, each.Except...) {
			pattern, err := names.ParsePattern(string(text))
			if err != nil {
				return nil, fmt.Errorf("discover: %w", err)
			}
			patterns = append(patterns, pattern)
		}
		selector[i] = selection{spec: each, match: patterns[0], except: patterns[1:]}
		if _, err := selector[i].entry(names.Relation{}); err != nil {
			return nil, fmt.Errorf("discover: for %q, %w", each.Match, err)
		}
		if len(splitAtDots(string(each.Target))) > 1 {
			return nil, fmt.Errorf("discover: for %q, target %q has a dot, and is only the table's name: "+
				"put what comes before it in schema, or put double quotes around the name", each.Match, each.Target)
		}
	}
	return selector, nil
}

// Picks reports whether any match takes a relation that its own except does not.
func (s Selector) Picks(listed api.ListedRelation) bool { return s.firstToPick(listed) >= 0 }

// firstToPick is -1 if none does.
func (s Selector) firstToPick(listed api.ListedRelation) int {
	relation, err := names.ParseRelation(listed.Name)
	return slices.IndexFunc(s, func(each selection) bool {
		return err == nil && each.match.Matches(relation, listed.Unqualified) &&
			!slices.ContainsFunc(each.except, func(except names.Pattern) bool { return except.Matches(relation, true) })
	})
}

// Filter returns the relations that it picks.
func (s Selector) Filter(relations []api.ListedRelation) []api.ListedRelation {
	return slices.DeleteFunc(slices.Clone(relations), func(listed api.ListedRelation) bool { return !s.Picks(listed) })
}

// OnlyInternal returns the patterns that pick some of the relations which discover leaves out, and none of the others.
func (s Selector) OnlyInternal(internal, others []api.ListedRelation) (matches []api.NamePattern) {
	for i, each := range s {
		if alone := s[i : i+1]; slices.ContainsFunc(internal, alone.Picks) && !slices.ContainsFunc(others, alone.Picks) {
			matches = append(matches, each.spec.Match)
		}
	}
	return matches
}

// entryFor returns the entry that the first pattern to pick a relation makes of it.
func (s Selector) entryFor(listed api.ListedRelation, naming api.Naming) (entry api.Entry) {
	if i := s.firstToPick(listed); i >= 0 {
		relation, _ := names.ParseRelation(listed.Name)
		if naming == api.NamingSnakeCase {
			relation = names.Relation{Schema: names.SnakeCase(relation.Schema), Name: names.SnakeCase(relation.Name)}
		}
		entry, _ = s[i].entry(relation) // NewSelector has refused what cannot be filled.
	}
	entry.Name = listed.Name
	return entry
}

// entry fills in the target, the schema and the labels.
func (s selection) entry(relation names.Relation) (entry api.Entry, err error) {
	filled := func(field, text string) string {
		text, unfilled := fill(field, text, map[string]string{"schema": relation.Schema, "name": relation.Name})
		err = cmp.Or(err, unfilled)
		return text
	}
	identifier := func(field string, typed api.Identifier) api.Identifier {
		name := filled(field, names.Bare(string(typed)))
		if names.Bare(name) != name { // The relation's own quotes or spaces.
			name = names.Quote(name)
		}
		return api.Identifier(name)
	}
	entry.Target, entry.Schema, entry.Labels = identifier("target", s.spec.Target), identifier("schema", s.spec.Schema), maps.Clone(s.spec.Labels)
	for _, key := range slices.Sorted(maps.Keys(entry.Labels)) {
		entry.Labels[key] = filled("labels."+key, entry.Labels[key])
	}
	return entry, err
}
