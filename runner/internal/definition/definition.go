// Package definition reads a view's SQL for the columns whose values no table holds: row numbers, random values and the like.
// It takes the forms in which PostgreSQL, MySQL, SQL Server and Oracle store a view, and passes over what it does not understand.
// So its findings guide a choice or a warning, and never decide which rows land.
package definition

import (
	"slices"

	"github.com/viewsync/viewsync/internal/names"
)

// Kind is how a view makes up a column's values. Its text is stored in each target's state.
type Kind string

// The kinds.
const (
	RowNumber Kind = "RowNumber"
	Random    Kind = "Random"
	Sequence  Kind = "Sequence"
	Clock     Kind = "Clock"
)

// Volatile reports whether two reads of the same rows may give different values.
func (k Kind) Volatile() bool { return k != "" && k != RowNumber }

// Origin says where the values come from, as the object of a sentence.
func (k Kind) Origin() string {
	return map[Kind]string{RowNumber: "a row number", Random: "a random value", Sequence: "a sequence", Clock: "the time of the read"}[k]
}

// Generated has the columns that a view makes up, by name. It is nil only if the definition has not been read.
type Generated map[string]Kind

// Read takes the SQL of a view and then of those under it, and the names of all the view's columns, in order.
func Read(definitions, columns []string) Generated {
	var views []relation
	var view relation
	for _, text := range slices.Backward(definitions) {
		view = readView(text, views)
		views = append(views, view)
	}

	generated := Generated{}
	for i, name := range columns {
		kind := view.kindOf(names.Fold(name))
		if !view.open && len(view.columns) == len(columns) { // Oracle keeps the names apart from the text.
			kind = view.columns[i].kind
		}
		if kind != "" {
			generated[name] = kind
		}
	}
	return generated
}

// readView skips the CREATE VIEW that SQL Server keeps, but for its list of names.
func readView(text string, views []relation) relation {
	tokens, s := tokenize(text), scope{views: views, transactSQL: isTransactSQL(text)}
	if !s.transactSQL {
		return s.query(tokens)
	}
	header, body := cut(tokens, "as")
	view := s.query(body)
	if i := slices.IndexFunc(header, token.isGroup); i >= 0 {
		return view.renamed(header[i].inner)
	}
	return view
}
