package decide

import (
	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/key"
)

// Fallback is what a pass has found that keeps it from publishing, and that another pass can get around.
// The passes come to an end, since each fallback rules out a mode, a way to PreCheck, a skip or an audit, and stale snapshots and short reads are counted.
type Fallback struct {
	// Mode, if it is set, is the one to fall back to.
	Mode api.Mode
	// PreCheck, if it is set, is the most that may still be tried.
	PreCheck *PreCheck
	// Rejection and Events say why, in the result of the pass that publishes.
	Rejection *key.Rejection
	Events    []api.Event
	// SnapshotRefused says that the source gives no snapshot of the relation.
	SnapshotRefused bool
	// CameShort says that a whole read had fewer rows than its PreCheck.
	CameShort bool
	// NoSkip says that the task has to run its audits, even if its own rows are the same.
	NoSkip bool
	// Redo says how much of the pass is lost.
	Redo Redo
}

// Redo is where the next pass starts.
type Redo int

// The places to start.
const (
	// RedoRead decides and reads again, in the same snapshot.
	RedoRead Redo = iota
	// RedoSnapshot gives every task of the group a new one.
	RedoSnapshot
	// RedoCommit keeps all that is staged.
	RedoCommit
)

// KeyRejected falls back to Full, unless the decision then finds that the task is to fail.
func KeyRejected(check string, rejected key.Key, counts key.Counts) *Fallback {
	return &Fallback{Mode: api.ModeFull, Rejection: &key.Rejection{Check: check, Key: rejected, Why: counts.String()}}
}

// Reload falls back to Full for a cause in the target, which it warns of.
func Reload(format string, args ...any) *Fallback {
	return &Fallback{Mode: api.ModeFull, Events: []api.Event{event.Warning(api.ReasonTargetReloaded, "loaded Full, because "+format, args...)}}
}

// UnsoundHashes is the Reload of a table whose hashes cannot be relied on.
func UnsoundHashes() *Fallback {
	return Reload("the table had rows that viewsync did not write: a row hash was NULL or repeated")
}

// NewKeyFails falls back to Full, since the table's old rows would fail the PostCheck.
func NewKeyFails(newKey key.Key, counts key.Counts) *Fallback {
	return &Fallback{Mode: api.ModeFull, Events: []api.Event{
		event.Normal(api.ReasonTargetReloaded, "loaded Full, because the new key %s did not hold on the table's rows: %s", newKey, counts),
	}}
}

// PreCheckFailed leaves the key to the PostCheck. The query that failed may have ended the snapshot.
func PreCheckFailed(unchecked key.Key, cause error) *Fallback {
	return &Fallback{PreCheck: new(PreCheckNone), Redo: RedoSnapshot, Events: []api.Event{
		event.Warning(api.ReasonPreCheckSkipped, "[PreCheck] Merge key %s was checked after the read instead: %v", unchecked, cause),
	}}
}

// ShortRead has the rows counted and read once more.
func ShortRead() *Fallback { return &Fallback{CameShort: true, Redo: RedoSnapshot} }

// InNewSnapshot marks a fallback that came after the snapshot had ended.
func (f *Fallback) InNewSnapshot() *Fallback {
	f.Redo = RedoSnapshot
	return f
}
