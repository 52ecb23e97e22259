package mysql

import (
	"context"
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const (
	engineOf = `
SELECT t.ENGINE, e.TRANSACTIONS FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
WHERE t.TABLE_SCHEMA = ? AND t.TABLE_NAME = ?`
	// definitionOf is empty without the SHOW VIEW privilege.
	definitionOf = "SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
)

// tableInDefinition matches the form in which the server stores a view's tables.
var tableInDefinition = regexp.MustCompile("(?i)(?:from|join) \\(*`((?:[^`]|``)+)`\\.`((?:[^`]|``)+)`")

// lineage follows views down to their tables.
type lineage struct {
	session *sqldb.Session
	seen    map[names.Relation]bool
	// table is one whose engine has no transactions, if there is such.
	table  names.Relation
	engine string
	// hidden says that the login may not see some table or definition.
	hidden bool
	// computes says that some view is more than a plainDefinition.
	computes bool
	// definitions are those of the views, from the top down.
	definitions []string
}

func trace(ctx context.Context, session *sqldb.Session, relation names.Relation) (*lineage, error) {
	found := &lineage{session: session, seen: map[names.Relation]bool{}}
	return found, found.visit(ctx, relation)
}

func (*dialect) Definitions(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]string, error) {
	found, err := trace(ctx, session, relation)
	return found.definitions, err
}

func (s *lineage) visit(ctx context.Context, relation names.Relation) error {
	if s.seen[relation] {
		return nil
	}
	s.seen[relation] = true
	rows, err := s.session.Query(ctx, engineOf, relation.Schema, relation.Name)
	if err == nil && len(rows) > 0 && rows[0][0] != "" {
		if rows[0][1] != "YES" {
			s.table, s.engine = relation, rows[0][0]
		}
		return nil
	}
	if err == nil {
		rows, err = s.session.Query(ctx, definitionOf, relation.Schema, relation.Name)
	}
	if len(rows) == 0 || rows[0][0] == "" {
		s.hidden = true
		return err
	}
	s.definitions = append(s.definitions, rows[0][0])
	s.computes = s.computes || !plainDefinition.MatchString(rows[0][0])
	for _, match := range tableInDefinition.FindAllStringSubmatch(rows[0][0], -1) {
		used := names.Relation{Schema: strings.ReplaceAll(match[1], "``", "`"), Name: strings.ReplaceAll(match[2], "``", "`")}
		if err := s.visit(ctx, used); err != nil {
			return err
		}
	}
	return nil
}
