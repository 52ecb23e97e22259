// Package patience retries a first connection, for a pod that has started ahead of its mesh proxy or a database that has to wake.
package patience

import (
	"context"
	"fmt"
	"regexp"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// The pause between two tries doubles, within these.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 8 * time.Second
)

type limitKey struct{}

// With sets how long Connect keeps trying.
func With(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, limitKey{}, limit)
}

// Connect calls try again while the server cannot be reached. It starts no try in the second half of the
// time that the context has left, so that a run reports the server's fault and not its own timeout.
func Connect[T any](ctx context.Context, try func() (T, error)) (T, error) {
	limit, _ := ctx.Value(limitKey{}).(time.Duration)
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	started := time.Now()
	for tries, pause := 1, firstPause; ; tries, pause = tries+1, min(2*pause, longestPause) {
		connected, err := try()
		left := limit - time.Since(started)
		switch {
		case !mayPass(err) || left <= 0 && tries == 1:
			return connected, err
		case left <= 0:
			return connected, fmt.Errorf("%w (tried %d times in %s)", err, tries, time.Since(started).Round(time.Second/10))
		}
		select {
		case <-time.After(min(pause, left)):
		case <-ctx.Done():
			return connected, err
		}
	}
}

// badCertificate is in the text of an error about either side's, which not every driver wraps.
var badCertificate = regexp.MustCompile(`x509: |tls: [\w ]*certificate`)

func mayPass(err error) bool {
	reason := fault.Reason(err)
	return (reason == api.ReasonSourceUnreachable || reason == api.ReasonDestinationUnreachable) && !badCertificate.MatchString(err.Error())
}
