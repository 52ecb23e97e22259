package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
)

var catalogOfRelations = names.Relation{Schema: "pg_catalog", Name: "pg_class"}

const listRelations = `
SELECT n.nspname, c.relname, CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'table' END, pg_table_is_visible(c.oid),
  c.relispartition OR n.nspname IN ('pg_catalog', 'information_schema')
    OR EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'`

// listing is a part of the catalog.
type listing struct {
	relations []source.Listed
	// incomplete says that a relation was left out, since its name cannot be had in UTF-8.
	incomplete bool
}

// List implements source.Source.
func (s *Source) List(ctx context.Context) ([]source.Listed, error) {
	all, err := s.list(ctx, "")
	return all.relations, err
}

func (s *Source) list(ctx context.Context, filter string, args ...string) (found listing, err error) {
	if s.conn != nil && s.conn.Ping(ctx) != nil {
		s.Close() // The server may end a session that sat idle while the last task published.
	}
	if err := s.Connect(ctx); err != nil {
		return found, err
	}
	var rows [][]string
	var leftOut []string
	for {
		err = s.inTransaction(ctx, func() (err error) {
			rows, err = s.query(ctx, listRelations+filter+" ORDER BY 1, 2", args...)
			return err
		})
		character := unconvertible(err)
		if character == "" || slices.Contains(leftOut, character) {
			break
		}
		leftOut, found.incomplete = append(leftOut, character), true
		filter += " AND NOT " + holds("n.nspname, c.relname", character)
	}
	if err != nil {
		return found, s.explain(ctx, err, catalogOfRelations)
	}
	for _, row := range rows {
		if s.unreadable(row[0]) || s.unreadable(row[1]) {
			found.incomplete = true
			continue
		}
		found.relations = append(found.relations, source.Listed{
			Relation: names.Relation{Schema: row[0], Name: row[1]}, Kind: source.Kind(row[2]), Unqualified: row[3] == "t", Internal: row[4] == "t",
		})
	}
	return found, nil
}

// Resolve implements source.Source.
func (s *Source) Resolve(ctx context.Context, typed names.Relation) (names.Relation, error) {
	// A catalog can be large, so all of it is listed only when the name is not exact.
	found, err := s.list(ctx, " AND c.relname = $2::name AND n.nspname = $1::name", typed.Schema, typed.Name)
	if len(found.relations) == 1 {
		return found.relations[0].Relation, nil
	}
	if err == nil {
		found, err = s.list(ctx, "")
	}
	if err != nil {
		return names.Relation{}, err
	}
	relation, err := source.Pick(typed, found.relations, fmt.Sprintf("database %q", s.server.Database()))
	if err != nil && found.incomplete {
		err = fmt.Errorf("%w. Note that %s", err, s.aboutOddNames())
	}
	return relation, err
}

func (s *Source) aboutOddNames() string {
	const odd = "some relations are left out, since their names cannot be read as UTF-8: rename them"
	if s.storesAnyBytes() {
		return fmt.Sprintf("%s, or say what they are in with an option such as client_encoding=LATIN1 in Secret %q", odd, s.server.Secret)
	}
	return odd
}
