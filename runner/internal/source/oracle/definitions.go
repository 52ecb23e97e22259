package oracle

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// The SQL is of type LONG, which no UNION takes.
const (
	viewDefinition         = "SELECT TEXT FROM ALL_VIEWS WHERE OWNER = :1 AND VIEW_NAME = :2"
	materializedDefinition = "SELECT QUERY FROM ALL_MVIEWS WHERE OWNER = :1 AND MVIEW_NAME = :2"
)

const viewsUnder = `SELECT v.OWNER, v.VIEW_NAME, v.TEXT FROM ALL_DEPENDENCIES d
JOIN ALL_VIEWS v ON v.OWNER = d.REFERENCED_OWNER AND v.VIEW_NAME = d.REFERENCED_NAME
WHERE d.OWNER = :1 AND d.NAME = :2 AND d.TYPE IN ('VIEW', 'MATERIALIZED VIEW') AND d.REFERENCED_LINK_NAME IS NULL AND v.TEXT_LENGTH > 0
ORDER BY v.OWNER, v.VIEW_NAME`

// Definitions goes without those that the catalog refuses, as it may in a read-only transaction just after DDL.
func (*dialect) Definitions(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]string, error) {
	definitions, err := definitionsOf(ctx, session, relation)
	if codes, _ := readError(err); codes != nil {
		return definitions, nil
	}
	return definitions, err
}

func definitionsOf(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]string, error) {
	for _, query := range []string{viewDefinition, materializedDefinition} {
		own, err := session.Query(ctx, query, relation.Schema, relation.Name)
		if err != nil {
			return nil, err
		}
		if len(own) > 0 && own[0][0] != "" {
			under, err := sqldb.WalkViews(relation, func(view names.Relation) ([][]string, error) {
				return session.Query(ctx, viewsUnder, view.Schema, view.Name)
			})
			return append(own[0], under...), err
		}
	}
	return nil, nil
}
