package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
	"github.com/viewsync/viewsync/internal/names"
)

var inQuotes = regexp.MustCompile(`"[^"]*"`)

// referencePlan splits the name before it fills in vars, so that a value is only ever text.
func referencePlan(pipeline *api.Pipeline, spec api.ViewTaskSpec) (*api.ReferencePlan, error) {
	parts, traits := splitAtDots(spec.Table), destination.Of(pipeline.Spec.Destination)
	switch {
	case strings.Count(spec.Table, `"`)%2 == 1:
		return nil, fmt.Errorf("table %q has a quote that is not closed: close it", spec.Table)
	case len(parts) > 3:
		return nil, fmt.Errorf("table %q has %d parts: write it as schema.table, with double quotes around a part that holds a dot", spec.Table, len(parts))
	case len(parts) == 3 && !traits.HasDatabases:
		return nil, fmt.Errorf("table %q names a database, and %s has only one: write it as schema.table", spec.Table, traits.Noun)
	}
	reference := &api.ReferencePlan{Database: traits.Database, Schema: cmp.Or(spec.Schema, pipeline.Spec.Defaults.Schema, pipeline.Spec.Destination.Schema)}
	for i, typed := range parts {
		part, err := fillPart(typed, pipeline.Spec.Vars)
		switch fromEnd := len(parts) - 1 - i; {
		case err != nil:
			return nil, err
		case part == "" || part == `""` || strings.ContainsRune(part, 0):
			return nil, fmt.Errorf("table %q comes to an empty or unreadable part: write it as schema.table, and check its vars", spec.Table)
		case fromEnd == 0:
			reference.Table = part
		case hasWildcard(typed):
			return nil, fmt.Errorf("table %q has a * before its last part: write a reference for each schema", spec.Table)
		case fromEnd == 1:
			reference.Schema = api.Identifier(part)
		default:
			reference.Database = api.Identifier(part)
		}
	}
	for _, column := range spec.Columns {
		reference.Columns = append(reference.Columns, api.TypedColumn{Name: column.Name, Type: column.Type})
	}
	return reference, nil
}

func splitAtDots(name string) (parts []string) {
	start, quoted := 0, false
	for i, letter := range name {
		switch {
		case letter == '"':
			quoted = !quoted
		case letter == '.' && !quoted:
			parts, start = append(parts, strings.TrimSpace(name[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(name[start:]))
}

func hasWildcard(part string) bool { return strings.Contains(inQuotes.ReplaceAllString(part, ""), "*") }

// fillPart puts the part in quotes if a value would else be read as a quote or a wildcard.
func fillPart(typed string, vars map[string]string) (part string, err error) {
	bare, wildcard := names.Bare(typed), hasWildcard(typed)
	if wildcard {
		bare = typed
	}
	part = placeholder.ReplaceAllStringFunc(bare, func(braced string) string {
		value, unknown := lookUpVar(braced[1:len(braced)-1], vars)
		if err = cmp.Or(err, unknown); err == nil && wildcard && strings.ContainsAny(value, `*"`) {
			err = fmt.Errorf("%s holds a * or a quote, which cannot be part of the pattern %s: change the var, or name one table", braced, typed)
		}
		return value
	})
	if !wildcard && (bare != typed || strings.ContainsAny(part, `*"`) || names.Bare(part) != part) {
		part = names.Quote(part)
	}
	return part, err
}
