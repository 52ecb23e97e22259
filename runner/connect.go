package runner

import (
	"context"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/patience"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// WithConnectRetry has this package's functions keep trying their first connection to each end for so long,
// while its server cannot be reached. A refused login is never tried again. Without it, they try once.
func WithConnectRetry(ctx context.Context, limit time.Duration) context.Context {
	return patience.With(ctx, limit)
}

// connectSource signs in. Each try opens a new Source, since one remembers its first refusal.
func connectSource(ctx context.Context, spec api.Source, secret map[string][]byte) (source.Source, error) {
	return patience.Connect(ctx, func() (source.Source, error) {
		opened, err := openSource(spec, secret)
		if err != nil {
			return nil, err
		}
		if err := opened.Connect(ctx); err != nil {
			opened.Close()
			return nil, err
		}
		return opened, nil
	})
}

func connectWarehouse(ctx context.Context, o opening) (*warehouse.Warehouse, error) {
	return patience.Connect(ctx, func() (*warehouse.Warehouse, error) { return backendOf(o.plan).open(ctx, o) })
}
