package mysql

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

func (*dialect) Definitions(context.Context, *sqldb.Session, names.Relation) ([]string, error) {
	return nil, nil
}

func (*dialect) Blocks(context.Context, *sqldb.Session, string) (bool, error) { return false, nil }
