package names

import (
	"regexp"
	"slices"
	"strings"
)

// Pattern matches relations by name, whatever their letter case.
type Pattern struct {
	// schema is nil if the pattern names none.
	schema, name *regexp.Regexp
}

// wildcards takes % too, which comes naturally to those who write SQL.
var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, ".*", "%", ".*", `\?`, ".")

// ParsePattern reads a relation's name in which * stands for any text, and ? for one character.
func ParsePattern(text string) (Pattern, error) {
	relation, err := ParseRelation(text)
	if err != nil {
		return Pattern{}, err
	}
	compile := func(part string) *regexp.Regexp {
		return regexp.MustCompile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(Fold(part))) + "$")
	}
	pattern := Pattern{name: compile(relation.Name)}
	if relation.Schema != "" {
		pattern.schema = compile(relation.Schema)
	}
	return pattern, nil
}

// Matches reports whether the pattern fits a relation. One without a schema fits only if inScope.
func (p Pattern) Matches(relation Relation, inScope bool) bool {
	if p.schema != nil {
		inScope = p.schema.MatchString(Fold(relation.Schema))
	}
	return inScope && p.name.MatchString(Fold(relation.Name))
}

// Cover returns the columns that a name in a list such as exclude stands for. Those are all its spellings, since it may guard a secret.
// If no column has the name, a * in it stands for any text, unless it is in quotes. Neither % nor ? does, which many columns have.
func Cover(typed string, columns []string) []string {
	where := func(fits func(column string) bool) []string {
		return slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return !fits(column) })
	}
	bare := Fold(Bare(typed))
	exact := where(func(column string) bool { return column == typed || Fold(column) == bare })
	if len(exact) > 0 || !strings.Contains(bare, "*") || Bare(typed) != strings.TrimSpace(typed) {
		return exact
	}
	parts := strings.Split(bare, "*")
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	pattern := regexp.MustCompile("(?s)^" + strings.Join(parts, ".*") + "$")
	return where(func(column string) bool { return pattern.MatchString(Fold(column)) })
}
