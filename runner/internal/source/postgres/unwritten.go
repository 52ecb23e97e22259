package postgres

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/position"
)

func (*Source) Session(context.Context) (string, error) { return "", nil }

func (*Source) Blocks(context.Context, string) (bool, error) { return false, nil }

func (*snapshot) Position() position.Observed { return position.Observed{} }

func (*snapshot) Definitions(context.Context) ([]string, error) { return nil, nil }
