package history_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var types = map[string]landing.Type{"integer": {Kind: landing.Integer}, "bigint": {Kind: landing.BigInt}, "text": {Kind: landing.Text}}

// table is a history of one row, by column.
type table map[string]cell

type cell struct{ of, value string }

func (h table) columns() (columns schema.Columns) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		columns = append(columns, schema.Column{Target: name, Type: types[h[name].of]})
	}
	return columns
}

// run refuses what a warehouse would.
func (h table) run(t *testing.T, statements []warehouse.Statement) {
	for _, each := range statements {
		statement := each.SQL
		words := strings.Fields(strings.ReplaceAll(strings.TrimPrefix(statement, "ALTER TABLE h "), `"`, ""))
		if words[0] == "UPDATE" {
			require.Subset(t, slices.Collect(maps.Keys(h)), []string{words[3], words[5]}, statement)
			h[words[3]] = cell{h[words[3]].of, h[words[5]].value}
			continue
		}
		name, last := words[2], words[len(words)-1]
		was, exists := h[name]
		require.Equal(t, words[0] != "ADD", exists, statement)
		switch words[0] {
		case "ADD", "ALTER":
			h[name] = cell{last, was.value}
		case "RENAME":
			require.NotContains(t, h, last, statement)
			h[last] = was
			delete(h, name)
		default:
			require.Equal(t, "DROP", words[0])
			delete(h, name)
		}
	}
}

func TestConformGoesOnFromAnyStatement(t *testing.T) {
	for name, tc := range map[string]struct {
		before, wanted, after table
		inPlace               bool
	}{
		"added and removed": {table{"a": {"text", "x"}}, table{"b": {of: "text"}}, table{"a": {"text", "x"}, "b": {"text", ""}}, false},
		"in another case":   {table{"a": {"text", "x"}}, table{"A": {of: "text"}}, table{"a": {"text", "x"}}, false},
		"narrowed":          {table{"a": {"bigint", "7"}}, table{"a": {of: "integer"}}, table{"a": {"bigint", "7"}}, false},
		"widened in place":  {table{"a": {"integer", "7"}}, table{"a": {of: "bigint"}}, table{"a": {"bigint", "7"}}, true},
		"widened by a copy": {table{"a": {"integer", "7"}}, table{"a": {of: "bigint"}}, table{"a": {"bigint", "7"}}, false},
		"retyped twice": {
			table{"a": {"text", "x"}, "_vs_before_2_a": {"integer", "7"}}, table{"a": {of: "bigint"}},
			table{"a": {"bigint", ""}, "_vs_before_2_a": {"integer", "7"}, "_vs_before_5_a": {"text", "x"}}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tables := history.Tables{History: "h", Dialect: &warehouse.Dialect{
				Land: func(column schema.Column) schema.Column { return column }, Type: landing.Type.String, Declared: landing.Type.String,
				WidensInPlace: func(_, _ landing.Type) bool { return tc.inPlace },
			}}
			conform := func(h table) []warehouse.Statement { return tables.Conform(h.columns(), tc.wanted.columns(), 5) }
			statements := conform(tc.before)
			for done := range len(statements) + 1 {
				h := maps.Clone(tc.before)
				h.run(t, statements[:done])
				h.run(t, conform(h))
				require.Equal(t, tc.after, h, "cut short after %d statements", done)
				require.Empty(t, conform(h))
			}
		})
	}
}
