package mysql

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

func (*dialect) Blocks(context.Context, *sqldb.Session, string) (bool, error) { return false, nil }
