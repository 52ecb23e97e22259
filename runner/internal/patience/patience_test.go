package patience_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/patience"
)

// The clock in these tests is synctest's, so none waits.
func TestHowLongAConnectionIsTried(t *testing.T) {
	down := fault.New(api.ReasonSourceUnreachable, "connection refused")
	for name, tc := range map[string]struct {
		limit, timeout, cancelAfter, upAfter time.Duration
		err                                  error
		took                                 time.Duration
		says                                 string
	}{
		"without patience":         {err: down, says: "connection refused"},
		"a server that stays down": {limit: time.Minute, err: down, took: time.Minute, says: "connection refused (tried 13 times in 1m0s)"},
		"a server that wakes":      {limit: time.Minute, upAfter: 3 * time.Second, err: down, took: 3750 * time.Millisecond},
		"a destination":            {limit: time.Second, err: fault.New(api.ReasonDestinationUnreachable, "down"), took: time.Second, says: "down (tried 4 times in 1s)"},
		"a short timeout":          {limit: time.Minute, timeout: 2 * time.Second, err: down, took: time.Second, says: "connection refused (tried 4 times in 1s)"},
		"a cancelled run":          {limit: time.Minute, cancelAfter: 20 * time.Second, err: down, took: 20 * time.Second, says: "connection refused"},
		"a wrong password":         {limit: time.Minute, err: fault.New(api.ReasonDestinationLoginFailed, "no"), says: "no"},
		"a bad Secret":             {limit: time.Minute, err: fault.New(api.ReasonSecretInvalid, "no"), says: "no"},
		"an unknown CA":            {limit: time.Minute, err: fault.New(api.ReasonSourceUnreachable, "x509: unknown"), says: "x509: unknown"},
		"a refused certificate":    {limit: time.Minute, err: fault.New(api.ReasonSourceUnreachable, "tls: bad certificate"), says: "tls: bad certificate"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(patience.With(t.Context(), tc.limit))
			defer cancel()
			if tc.cancelAfter > 0 {
				time.AfterFunc(tc.cancelAfter, cancel)
			}
			if tc.timeout > 0 {
				var release context.CancelFunc
				ctx, release = context.WithTimeout(ctx, tc.timeout)
				defer release()
			}
			started := time.Now()
			connected, err := patience.Connect(ctx, func() (bool, error) {
				if tc.upAfter > 0 && time.Since(started) >= tc.upAfter {
					return true, nil
				}
				return false, tc.err
			})
			require.Equal(t, tc.took, time.Since(started), name)
			require.Equal(t, tc.says == "", connected, name)
			if !connected {
				require.EqualError(t, err, tc.says, name)
				require.Equal(t, fault.Reason(tc.err), fault.Reason(err), name)
			}
		})
	}
}
