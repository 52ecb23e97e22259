package sqlcore

import (
	"context"
	"strconv"
)

// CountQuery counts the rows of a query, which may be a user's and name tables of the target's schema without it.
func (t *Target) CountQuery(ctx context.Context, query string) (int64, error) {
	query, err := t.Dialect.Syntax.Query(query)
	if err != nil {
		return 0, err
	}
	figure, err := audited{target: t}.Value(ctx, "SELECT COUNT(*) FROM ("+query+") Q")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(figure.String(), 10, 64)
}
