package sqlcore

// A note is a copy of a target's state that can be read without waking the warehouse: the comment of an empty table in the work schema.
// It holds while the signatures of the target and of its state are the ones that it names. One that does not hold costs only a wake-up.

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	notePrefix = "note_"
	// noteFormat starts a note. One that starts otherwise is passed over.
	noteFormat = "viewsync-note-1"
)

type note struct {
	// ID is another each time that the note is written.
	ID string `json:"-"`
	// Stored is the state as its table has it, and Latest what skipped runs have made of that.
	Stored string `json:"stored"`
	Latest string `json:"latest"`
	// Signatures has a digest for each of the watched objects.
	Signatures []string `json:"signatures"`
	// Hashes describes the file beside the note, if there is one.
	Hashes *hashFile `json:"hashes,omitempty"`
}

func (n *note) encode() (string, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(packer).Encode(n), packer.Close())
	return strings.Join([]string{noteFormat, n.ID, base64.StdEncoding.EncodeToString(packed.Bytes())}, " "), err
}

// decodeNote returns nil for a text that is no note.
func decodeNote(text string) *note {
	parts := strings.Fields(text)
	if len(parts) != 3 || parts[0] != noteFormat {
		return nil
	}
	n := &note{ID: parts[1]}
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(parts[2])))
	if err != nil || json.NewDecoder(unpacked).Decode(n) != nil {
		return nil
	}
	return n
}

func (t *Target) noteName() warehouse.Name { return t.workTable(notePrefix + t.name.ID()) }

func (t *Target) writeNote(ctx context.Context, n note) error {
	n.ID = rand.Text()
	text, err := n.encode()
	if err != nil {
		return err
	}
	return t.warehouse.Asleep.SetNote(t.tagged(ctx), t.noteName(), text)
}

// watched returns the objects that have to stay as they are for a note to hold: the target, its state, and the states of a model's upstreams.
func (t *Target) watched(of state.State, upstreams []api.Upstream) []warehouse.Object {
	own, _ := t.Dialect.State(t.location)
	objects := []warehouse.Object{{Name: t.name, IsView: of.Model != nil && of.Model.IsView}, {Name: own}}
	for _, upstream := range upstreams {
		theirs, _ := t.Dialect.State(upstream.Location)
		objects = append(objects, warehouse.Object{Name: theirs})
	}
	return objects
}

func digests(signatures []warehouse.Signature) []string {
	all := make([]string, len(signatures))
	for i, signature := range signatures {
		all[i] = fmt.Sprintf("%.16x", sha256.Sum256([]byte(signature.Change+" "+signature.Definition)))
	}
	return all
}

// Sleeps reports whether the warehouse is billed for being awake, and so takes notes.
func (t *Target) Sleeps() bool { return t.warehouse.Asleep != nil }

// Noted is what a note is to say of a target, beside the state that this run has committed.
type Noted struct {
	// Proof takes the place of that state's.
	Proof *state.Proof
	// Upstreams are a model's.
	Upstreams []api.Upstream
	// KeepsHashes says that the next run compares hashes: those in the Window, or else all.
	KeepsHashes bool
	Window      *axis.Window
}

// LeaveNote follows a commit. It takes the signatures first and then checks all that they stand for, so no change between the two can hide.
// If someone has written since the commit, it leaves a blank note, so that the next run does not start on the old one.
func (t *Target) LeaveNote(ctx context.Context, published state.State, noted Noted) error {
	signatures, err := t.warehouse.Asleep.Signatures(t.tagged(ctx), t.watched(published, noted.Upstreams), warehouse.Routine)
	if err != nil {
		return err
	}
	n := note{Signatures: digests(signatures)}
	if n.Stored, err = published.Encode(); err != nil {
		return err
	}
	holds, err := t.isAsPublished(ctx, published, n.Stored, signatures[0])
	switch {
	case !holds || err != nil:
	case published.Model != nil:
		holds, err = t.hasSeenAll(ctx, published, noted.Upstreams)
	default:
		n.Hashes, holds, err = t.keepHashes(ctx, published, noted)
	}
	if err != nil {
		return err
	}
	if !holds {
		return t.warehouse.Asleep.SetNote(t.tagged(ctx), t.noteName(), "")
	}
	published.Proof = noted.Proof
	if n.Latest, err = published.Encode(); err != nil {
		return err
	}
	return t.writeNote(ctx, n)
}

// isAsPublished reports whether no run has claimed the target since this one's commit, and its table has the rows and columns of that.
func (t *Target) isAsPublished(ctx context.Context, published state.State, encoded string, table warehouse.Signature) (bool, error) {
	isModel := published.Model != nil
	row, rows, err := t.readStateAndCount(ctx, warehouse.Poll, !isModel || !published.Model.IsView)
	if err != nil || row.token != t.token || row.text != encoded || rows != published.Rows {
		return false, err
	}
	columns := t.Dialect.TargetColumns(published.Columns).Names()
	return isModel || row.intent.encode() == "" && slices.Equal(slices.Sorted(slices.Values(table.Columns)), slices.Sorted(slices.Values(columns))), nil
}

// hasSeenAll reports whether a model's upstreams are still as its last refresh found them.
func (t *Target) hasSeenAll(ctx context.Context, model state.State, upstreams []api.Upstream) (bool, error) {
	for _, upstream := range upstreams {
		now, err := t.StateAt(ctx, upstream.Location)
		if now == nil || !slices.ContainsFunc(model.LastRun.Result.Upstreams, func(seen api.UpstreamUse) bool {
			return seen.Task == upstream.Task && seen.ContentID == now.ContentID
		}) {
			return false, err
		}
	}
	return true, nil
}
