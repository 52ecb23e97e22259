package mysql

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// declaredColumns has what a result set does not show. It shows a login only the columns that it has rights on.
const declaredColumns = `
SELECT COLUMN_NAME, DATA_TYPE, NUMERIC_PRECISION, CHARACTER_OCTET_LENGTH, CHARACTER_SET_NAME, COLUMN_TYPE LIKE '% zerofill',
  PRIVILEGES LIKE '%select%', EXTRA LIKE '%INVISIBLE%', COLUMN_KEY = 'PRI'
FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`

type declared struct {
	typeName, charset  string
	place, bits, bytes int
	zerofill           bool
	visibility         schema.Visibility
}

func parseDeclared(place int, row []string) declared {
	column := declared{place: place, typeName: row[1], bits: sqldb.Number(row[2]), bytes: sqldb.Number(row[3]), charset: row[4], zerofill: row[5] == "1"}
	switch invisible, inKey := row[7] == "1", row[8] == "1"; {
	case invisible && inKey:
		column.visibility = schema.InvisibleKey
	case invisible:
		column.visibility = schema.Invisible
	}
	return column
}

// describe takes the rows of declaredColumns.
func (d *dialect) describe(ctx context.Context, session *sqldb.Session, relation names.Relation, rows [][]string) ([]sqldb.Column, error) {
	catalog, all, granted := map[string]declared{}, []string{"*"}, []string{}
	for i, row := range rows {
		catalog[row[0]] = parseDeclared(i, row)
		if row[6] != "1" {
			continue
		}
		granted = append(granted, quote(row[0]))
		if catalog[row[0]].visibility != schema.Visible {
			all = append(all, quote(row[0]))
		}
	}

	types, err := d.resultTypes(ctx, session, all, relation)
	if hasCode(err, tableDenied, columnDenied) && len(granted) > 0 {
		types, err = d.resultTypes(ctx, session, granted, relation)
	}
	columns := make([]sqldb.Column, len(types))
	for i, result := range types {
		columns[i] = d.column(result, catalog[result.Name()])
	}
	if len(all) > 1 {
		slices.SortStableFunc(columns, func(a, b sqldb.Column) int { return catalog[a.Name].place - catalog[b.Name].place })
	}
	return columns, err
}

func (d *dialect) resultTypes(ctx context.Context, session *sqldb.Session, columns []string, relation names.Relation) (types []*sql.ColumnType, err error) {
	query := "SELECT " + strings.Join(columns, ", ") + " FROM " + d.Traits().Qualify(relation) + " LIMIT 0"
	err = session.Stream(ctx, query, func(rows *sql.Rows) (err error) {
		types, err = rows.ColumnTypes()
		rows.Next() // An error may follow the columns.
		return err
	})
	return types, err
}
