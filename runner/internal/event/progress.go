package event

import (
	"sync"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// Progress passes on how far a task has come. Several goroutines may use it, and its observer hears from one at a time.
type Progress struct {
	observe func(api.Progress)
	mutex   sync.Mutex
	now     api.Progress
}

// NewProgress returns a task's Progress.
func NewProgress(task string, observe func(api.Progress)) *Progress {
	return &Progress{observe: observe, now: api.Progress{Task: task}}
}

// Update changes what the next report says.
func (p *Progress) Update(change func(*api.Progress)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change(&p.now)
}

// Step reports that a step begins.
func (p *Progress) Step(step api.Step) {
	p.Update(func(now *api.Progress) {
		now.Step = step
		p.observe(*now)
	})
}

// SetRowsRead sets the count for the next report.
func (p *Progress) SetRowsRead(rows int64) {
	p.Update(func(now *api.Progress) { now.RowsRead = rows })
}

// Advance reports further rows that have been read.
func (p *Progress) Advance(rows int64) {
	p.Update(func(now *api.Progress) { now.RowsRead += rows })
	p.Step(api.StepRead)
}
