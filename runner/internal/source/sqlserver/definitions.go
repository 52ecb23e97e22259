package sqlserver

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// ownDefinition is NULL without VIEW DEFINITION. It also asks whether viewsUnder would be refused.
const ownDefinition = `SELECT OBJECT_DEFINITION(OBJECT_ID(@p1)), HAS_PERMS_BY_NAME(N'sys.sql_expression_dependencies', N'OBJECT', N'SELECT')`

const viewsUnder = `SELECT s.name, v.name, m.definition FROM sys.views v
JOIN sys.schemas s ON s.schema_id = v.schema_id
JOIN sys.sql_modules m ON m.object_id = v.object_id
WHERE m.definition IS NOT NULL AND v.object_id IN (SELECT d.referenced_id FROM sys.sql_expression_dependencies d
  WHERE d.referencing_id = OBJECT_ID(@p1) AND d.referenced_class = 1)
ORDER BY s.name, v.name`

// Definitions goes without those that the server refuses, unless that has ended the transaction.
func (d *dialect) Definitions(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]string, error) {
	definitions, err := d.definitionsOf(ctx, session, relation)
	if err != nil && !usable(ctx, session) {
		return nil, err
	}
	return definitions, nil
}

func (d *dialect) definitionsOf(ctx context.Context, session *sqldb.Session, relation names.Relation) ([]string, error) {
	qualify := d.Traits().Qualify
	own, err := session.QueryRow(ctx, ownDefinition, qualify(relation))
	if err != nil || own[0] == "" {
		return nil, err
	}
	if own[1] != "1" {
		return own[:1], nil
	}
	under, err := sqldb.WalkViews(relation, func(view names.Relation) ([][]string, error) { return session.Query(ctx, viewsUnder, qualify(view)) })
	return append([]string{own[0]}, under...), err
}
