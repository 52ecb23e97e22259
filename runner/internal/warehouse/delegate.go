package warehouse

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

// ErrUnsound says that a hash of the table is NULL or repeated.
var ErrUnsound = errors.New("the target's hashes cannot be relied on")

// Delegator is a Target for which other pods can read. What they leave goes with what it has staged itself.
type Delegator interface {
	// Delegate leaves an order for those pods, in place of the last.
	Delegate(ctx context.Context, order []byte) (ticket string, err error)
	// Deliveries returns the answers to that order, or nothing if none is new.
	Deliveries(ctx context.Context) ([]Delivery, error)
	// Collect is Stage and StageRemovals for the files of these deliveries, and of no other. The load has no Batches.
	// It returns ErrUnsound if two of them remove the same hash.
	Collect(ctx context.Context, load Load, deliveries []Delivery) error
}

// Delivery is what one try at one range has left.
type Delivery struct {
	Range  int             `json:"range"`
	Report json.RawMessage `json:"report"`
	// Rows and Removals count the rows in each of its files.
	Rows     map[string]int64 `json:"rows,omitempty"`
	Removals map[string]int64 `json:"removals,omitempty"`
}

// Share is one try at one range of an order. Nothing that it stages counts until it is delivered and collected.
type Share interface {
	Order(ctx context.Context) ([]byte, error)
	// Count counts the table's rows in a window, and Hashes is a Target's for so many of them.
	Count(ctx context.Context, window *axis.Window) (int64, error)
	Hashes(ctx context.Context, window *axis.Window, count int64, each func(rowhash.Hash) bool) error
	Stager
	Deliver(ctx context.Context, index int, report []byte) error
	// CleanUp removes its files if the order's run has ended, and so can no longer do that.
	CleanUp(ctx context.Context)
}
