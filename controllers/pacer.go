package controllers

import (
	"context"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// restPerTask is many times what it costs to resolve one.
const restPerTask = time.Millisecond

// pacer lets changes gather. Each of a thousand tasks' new statuses would else have all of them resolved again.
type pacer struct {
	// until has the end of each request's rest, while that lasts.
	until sync.Map
}

// rest keeps a request from being reconciled again, for as long as suits the number of tasks that it took.
func (p *pacer) rest(request ctrl.Request, tasks int) {
	length := time.Duration(tasks) * restPerTask
	end := time.Now().Add(length)
	p.until.Store(request, end)
	time.AfterFunc(length, func() { p.until.CompareAndDelete(request, end) })
}

func (p *pacer) limit(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		if end, resting := p.until.Load(request); resting {
			return requeueAt(end.(time.Time)), nil
		}
		return r.Reconcile(ctx, request)
	})
}
