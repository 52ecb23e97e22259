package diff

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// poolPatience is how long a range that has signed in waits for a session, before the read's own connection may take it over.
const poolPatience = time.Second

var errPoolBusy = errors.New("its pool of connections had none free")

// rangeScan reads the ranges of one snapshot within this process.
type rangeScan struct {
	*read
	shared sharedSnapshot
	scan   func(ctx context.Context, snapshot source.Snapshot, i int) error
	// offers gets one from each range but the first.
	offers chan offer
}

// offer says whether a range has a connection of its own. If not, the read's own is to try for it.
type offer struct {
	index int
	// lack is why it has none.
	lack error
	// take reports whether the range is still unread, and if so makes it the caller's.
	take func() bool
}

// scanRanges reads the first range on the read's connection, and each other on one of its own. Those that
// cannot get one follow on the read's. All share the known hashes and the candidate.
func (r *read) scanRanges(ctx context.Context, scanner *scanner, known *knownHashes, send sender) error {
	shared, err := r.share(ctx)
	if err != nil {
		return err
	}
	parts := make([]*Findings, r.split.Len())
	ranges := &rangeScan{read: r, shared: shared, offers: make(chan offer, len(parts))}
	ranges.scan = func(ctx context.Context, snapshot source.Snapshot, i int) (err error) {
		parts[i], err = scanner.scan(ctx, snapshot, r.split.Range(i), known, send)
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return ranges.onOwnConnection(ctx) })
	for i := 1; i < len(parts); i++ {
		group.Go(func() error { return inRange(r.split, i, ranges.onFurtherConnection(ctx, i)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.delta.Findings = scanner.newFindings()
	for _, part := range parts {
		r.addRange(part, 0)
	}
	return nil
}

func (s *rangeScan) onOwnConnection(ctx context.Context) error {
	if err := s.scan(ctx, s.snapshot, 0); err != nil {
		return inRange(s.split, 0, err)
	}
	var lacks []error
	for range s.split.Len() - 1 {
		offered := <-s.offers
		if offered.lack == nil || !offered.take() {
			continue
		}
		lacks = append(lacks, offered.lack)
		if err := s.scan(ctx, s.snapshot, offered.index); err != nil {
			return inRange(s.split, offered.index, err)
		}
	}
	if lacks != nil {
		s.delta.Events.Warn(api.ReasonPartitionsNotUsed, "%d of the %d ranges of %s were read one after another, since the source gave no further connection (%v): "+
			"let the login have more, or lower partitions.count", 1+len(lacks), s.split.Len(), s.tools.Task.Relation, lacks[0])
	}
	return nil
}

// onFurtherConnection goes on waiting after it has offered its range, since another range may hand its session back to the pool.
func (s *rangeScan) onFurtherConnection(ctx context.Context, i int) error {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	var taken atomic.Bool
	take := func() bool {
		defer stopWaiting()
		return !taken.Swap(true)
	}
	var once sync.Once
	report := func(lack error) { once.Do(func() { s.offers <- offer{index: i, lack: lack, take: take} }) }

	other, err := s.tools.Connect()
	if err == nil {
		defer other.Close()
		err = awaitSession(waiting, other, func() { report(errPoolBusy) })
	}
	if report(err); err != nil || !take() {
		return nil // The read's own connection has the range.
	}
	return joinOn(ctx, other, s.tools, s.shared, s.decision.Columns, func(snapshot source.Snapshot) error { return s.scan(ctx, snapshot, i) })
}

// awaitSession signs in, and calls isLate if a pooler then keeps it waiting.
func awaitSession(ctx context.Context, other source.Source, isLate func()) error {
	pooled, ok := other.(source.Pooled)
	if err := other.Connect(ctx); err != nil || !ok {
		return err
	}
	defer time.AfterFunc(poolPatience, isLate).Stop()
	return pooled.Reserve(ctx)
}
