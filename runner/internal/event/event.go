// Package event collects what a task has to report: Events for its result, and its progress meanwhile.
package event

import (
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// Normal returns an Event about what is to be expected.
func Normal(reason api.Reason, format string, args ...any) api.Event {
	return api.Event{Type: api.EventNormal, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Warning returns an Event that someone should look at.
func Warning(reason api.Reason, format string, args ...any) api.Event {
	return api.Event{Type: api.EventWarning, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// List is Events in the order in which they came.
type List []api.Event

// Inform adds a Normal one.
func (l *List) Inform(reason api.Reason, format string, args ...any) {
	*l = append(*l, Normal(reason, format, args...))
}

// Warn adds a Warning.
func (l *List) Warn(reason api.Reason, format string, args ...any) {
	*l = append(*l, Warning(reason, format, args...))
}

// Has reports whether there is one with a reason.
func (l *List) Has(reason api.Reason) bool {
	return slices.ContainsFunc(*l, func(event api.Event) bool { return event.Reason == reason })
}
