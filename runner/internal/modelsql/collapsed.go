package modelsql

import "fmt"

// A row of a union's upstream is collapsed if a row of another upstream wins its key.

// HasContest reports whether the model is a union with a primaryKey.
func (m *Model) HasContest() bool { return m.contest != nil }

// MayCollapse reports whether two upstreams of such a union can have the same key.
func (m *Model) MayCollapse() bool {
	origins := map[string]bool{}
	for _, input := range m.inputs {
		origins[input.Origin] = true
	}
	return len(m.inputs) > 1 && (m.stackedOrigin == "" || len(origins) < len(m.inputs))
}

// Collapsed returns the query that counts the collapsed rows.
func (m *Model) Collapsed() string { return m.collapsedAmong(m.allRows()) }

// CollapsedInTouched returns the queries that count them under the keys that the changes touch, before and after those.
func (n *Increment) CollapsedInTouched() (before, after string) {
	return n.collapsedAmong(n.touchedRows(beforeChanges)), n.collapsedAmong(n.touchedRows(afterChanges))
}

func (m *Model) collapsedAmong(rows string) string {
	return fmt.Sprintf("SELECT COUNT(*) FROM (SELECT S.%[1]s, FIRST_VALUE(S.%[1]s) %[2]s AS _VS_WINNER FROM %[3]s) W WHERE W.%[1]s <> W._VS_WINNER",
		rankColumn, m.overKey(m.winningUpstreamFirst()), rows)
}
