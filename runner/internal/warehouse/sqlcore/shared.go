package sqlcore

import (
	"context"
	"slices"
	"strings"
	"sync"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// signaturesAtOnce keeps a statement and its result small.
const signaturesAtOnce = 200

// Shared asks once what several targets of a run have to know. They share a work schema. Several goroutines may use it.
type Shared struct {
	// open connects to the warehouse once more, for the signatures.
	open    func(context.Context) (*warehouse.Warehouse, error)
	targets int

	listing sync.Mutex
	listed  map[string][]warehouse.Object

	mutex sync.Mutex
	// waiting are the requests for the next statement, and asking says that a goroutine is going to send it.
	waiting []*signatureRequest
	asking  bool
	asker   sync.WaitGroup
	own     *warehouse.Warehouse
}

// NewShared returns the Shared for a run with so many targets.
func NewShared(targets int, open func(context.Context) (*warehouse.Warehouse, error)) *Shared {
	return &Shared{open: open, targets: targets, listed: map[string][]warehouse.Object{}}
}

// Close ends its own connection, if it has made one.
func (s *Shared) Close() error {
	s.asker.Wait()
	if s.own == nil {
		return nil
	}
	return s.own.Close()
}

// list returns a target's tables of one kind in the work schema, as they were when the first target asked.
func (s *Shared) list(ctx context.Context, t *Target, kind string) (_ []warehouse.Object, err error) {
	own, prefix := kind+t.name.ID(), kind
	if s.targets == 1 {
		prefix = own
	}
	s.listing.Lock()
	defer s.listing.Unlock()
	all, known := s.listed[prefix]
	if !known {
		if all, err = t.warehouse.List(t.tagged(ctx), t.location.Database, api.Identifier(t.location.WorkSchema), prefix); err != nil {
			return nil, err
		}
		s.listed[prefix] = all
	}
	return slices.DeleteFunc(slices.Clone(all), func(table warehouse.Object) bool { return !strings.HasPrefix(names.Fold(table.Table), names.Fold(own)) }), nil
}

// signatureRequest has its signatures or its error once answered is closed.
type signatureRequest struct {
	objects    []warehouse.Object
	answered   chan struct{}
	signatures []warehouse.Signature
	err        error
}

// requestSignatures asks for those of some objects as they are from now on. The requests that come during one statement share the next.
func (s *Shared) requestSignatures(ctx context.Context, objects ...warehouse.Object) *signatureRequest {
	request := &signatureRequest{objects: objects, answered: make(chan struct{})}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.waiting = append(s.waiting, request)
	if !s.asking {
		s.asking = true
		ctx := warehouse.WithTask(context.WithoutCancel(ctx), warehouse.Task{}) // It serves other tasks too.
		s.asker.Go(func() {
			for batch := s.nextBatch(); batch != nil; batch = s.nextBatch() {
				s.answer(ctx, batch)
			}
		})
	}
	return request
}

func (s *Shared) nextBatch() (batch []*signatureRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for objects := 0; len(s.waiting) > 0 && objects < signaturesAtOnce; s.waiting = s.waiting[1:] {
		batch, objects = append(batch, s.waiting[0]), objects+len(s.waiting[0].objects)
	}
	s.asking = batch != nil
	return batch
}

func (s *Shared) answer(ctx context.Context, batch []*signatureRequest) {
	var objects []warehouse.Object
	for _, request := range batch {
		objects = append(objects, request.objects...)
	}
	signatures, err := s.signatures(ctx, objects)
	if warehouse.IsAnswer(err) && len(batch) > 1 { // One table that was dropped must not wake the others.
		s.answer(ctx, batch[:len(batch)/2])
		s.answer(ctx, batch[len(batch)/2:])
		return
	}
	for _, request := range batch {
		if request.err = err; err == nil {
			request.signatures, signatures = signatures[:len(request.objects)], signatures[len(request.objects):]
		}
		close(request.answered)
	}
}

func (s *Shared) signatures(ctx context.Context, objects []warehouse.Object) (_ []warehouse.Signature, err error) {
	kind := warehouse.Poll
	if s.own == nil {
		if s.own, err = s.open(ctx); err != nil {
			return nil, err
		}
		kind = warehouse.Routine // It is new enough.
	}
	return s.own.Asleep.Signatures(ctx, objects, kind)
}

func (r *signatureRequest) await(ctx context.Context) ([]warehouse.Signature, error) {
	select {
	case <-r.answered:
		return r.signatures, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
