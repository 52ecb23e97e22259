package mysql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const (
	engineOf = `
SELECT t.ENGINE, e.TRANSACTIONS FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
WHERE t.TABLE_SCHEMA = ? AND t.TABLE_NAME = ?`
	viewOf = "SELECT VIEW_DEFINITION, SECURITY_TYPE, COLLATION_CONNECTION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
)

const quotedName = "`((?:[^`]|``)+)`"

// The forms in which the server stores a view's tables and its stored functions.
var (
	tableInDefinition    = regexp.MustCompile(`(?i)(?:from|join) \(*` + quotedName + `\.` + quotedName)
	functionInDefinition = regexp.MustCompile(`(?:` + quotedName + `\.)?` + quotedName + `(\()?`)
)

func unquote(inner string) string { return strings.ReplaceAll(inner, "``", "`") }

type view struct {
	names.Relation
	// definition is empty without the SHOW VIEW privilege.
	definition, collation string
	invoker               bool
	tables, functions     []names.Relation
}

func parseView(relation names.Relation, row []string) *view {
	v := &view{Relation: relation, definition: row[0], invoker: row[1] == "INVOKER", collation: row[2]}
	for _, match := range tableInDefinition.FindAllStringSubmatch(v.definition, -1) {
		v.tables = append(v.tables, names.Relation{Schema: unquote(match[1]), Name: unquote(match[2])})
	}
	for _, match := range functionInDefinition.FindAllStringSubmatch(v.definition, -1) {
		if match[3] != "" {
			v.functions = append(v.functions, names.Relation{Schema: cmp.Or(unquote(match[1]), relation.Schema), Name: unquote(match[2])})
		}
	}
	return v
}

// lineage follows views down to their tables.
type lineage struct {
	seen map[names.Relation]bool
	// views are from the top down.
	views []*view
	// table is one whose engine has no transactions, if there is such.
	table  names.Relation
	engine string
	// hidden says that the login may not see some table or definition.
	hidden bool
	// computes says that some view is more than a plainDefinition.
	computes bool
}

func trace(ctx context.Context, session *sqldb.Session, relation names.Relation) (*lineage, error) {
	found := &lineage{seen: map[names.Relation]bool{}}
	return found, found.visit(ctx, session, relation)
}

func (s *lineage) visit(ctx context.Context, session *sqldb.Session, relation names.Relation) error {
	if s.seen[relation] {
		return nil
	}
	s.seen[relation] = true
	rows, err := session.Query(ctx, engineOf, relation.Schema, relation.Name)
	if err == nil && len(rows) > 0 && rows[0][0] != "" {
		if rows[0][1] != "YES" {
			s.table, s.engine = relation, rows[0][0]
		}
		return nil
	}
	if err == nil {
		rows, err = session.Query(ctx, viewOf, relation.Schema, relation.Name)
	}
	if len(rows) == 0 {
		s.hidden = true
		return err
	}
	found := parseView(relation, rows[0])
	s.views = append(s.views, found)
	s.hidden, s.computes = s.hidden || found.definition == "", s.computes || !plainDefinition.MatchString(found.definition)
	for _, used := range found.tables {
		if err := s.visit(ctx, session, used); err != nil {
			return err
		}
	}
	return nil
}

// view is nil for a table, and for what the login cannot see.
func (s *lineage) view(relation names.Relation) *view {
	if i := slices.IndexFunc(s.views, func(v *view) bool { return v.Relation == relation }); i >= 0 {
		return s.views[i]
	}
	return nil
}

func (d *dialect) Definitions(_ context.Context, _ *sqldb.Session, relation names.Relation) (definitions []string, err error) {
	for _, view := range d.lineages[relation].views {
		if view.definition != "" {
			definitions = append(definitions, view.definition)
		}
	}
	return definitions, nil
}
