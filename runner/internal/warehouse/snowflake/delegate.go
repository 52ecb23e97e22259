package snowflake

// A range's pod only uploads files, under names of its own, and then lists them in the order's mailbox, which is a
// staged table. The run's pod copies the files that it picks. So a pod that is lost or late can add no row to anything.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// The kinds of note in a mailbox.
const (
	orderNote    = "order"
	deliveryNote = "delivery"
)

var (
	_ warehouse.Delegator = (*target)(nil)

	errNoOrder = errors.New("the run that ordered this range has ended, or a later one has claimed its target")
)

func (t *target) SampleValues(ctx context.Context, source schema.Column, limit int) (sample []axis.Point, err error) {
	err = t.each(ctx, warehouse.ScanPoints(&sample), fmt.Sprintf("SELECT T.%s FROM %s T SAMPLE (%d ROWS)", landed(source).quoted(), t.table, limit))
	return sample, t.explain(ctx, err)
}

func (t *target) post(ctx context.Context, kind string, note []byte) error {
	_, err := t.change(ctx, "INSERT INTO "+t.workObject(t.mailbox)+" (KIND, NOTE) VALUES (?, ?)", kind, string(note))
	return err
}

func (t *target) readNotes(ctx context.Context, kind string) ([]record, error) {
	return t.records(ctx, "SELECT NOTE FROM "+t.workObject(t.mailbox)+" WHERE KIND = "+literal(kind))
}

// countNotes needs only metadata, so the virtual warehouse can sleep while the ranges are read.
func (t *target) countNotes(ctx context.Context) (notes int64, err error) {
	err = t.one(ctx, "SELECT COUNT(NOTE) FROM "+t.workObject(t.mailbox), &notes)
	return notes, err
}

func (t *target) Delegate(ctx context.Context, order []byte) (ticket string, err error) {
	if t.mailbox, err = t.createStaged(ctx, []column{{"KIND", "VARCHAR"}, {"NOTE", "VARCHAR"}}); err == nil {
		t.notes, err = 1, t.post(ctx, orderNote, order)
	}
	return t.mailbox, t.explain(ctx, err)
}

func (t *target) Deliveries(ctx context.Context) ([]warehouse.Delivery, error) {
	t.signOut()
	count, err := t.countNotes(ctx)
	if err != nil || count == t.notes {
		return nil, t.explain(ctx, err)
	}
	notes, err := t.readNotes(ctx, deliveryNote)
	deliveries := make([]warehouse.Delivery, len(notes))
	for i, note := range notes {
		err = errors.Join(err, json.Unmarshal([]byte(note["note"]), &deliveries[i]))
	}
	if err != nil {
		return nil, t.explain(ctx, err)
	}
	t.notes = 1 + int64(len(notes))
	return deliveries, nil
}

func (t *target) Collect(ctx context.Context, load warehouse.Load, deliveries []warehouse.Delivery) (err error) {
	t.signOut() // All that follows is on a login that began after the last delivery.
	rows, removals := map[string]int64{}, map[string]int64{}
	for _, delivery := range deliveries {
		maps.Copy(rows, delivery.Rows)
		maps.Copy(removals, delivery.Removals)
	}
	delivered := func(files map[string]int64) supply {
		return func(context.Context, string) (string, map[string]int64, error) {
			return t.folder(t.mailbox), files, nil
		}
	}
	if len(rows) > 0 || load.Write == warehouse.WriteReplace {
		err = t.stageRows(ctx, load, delivered(rows))
	}
	if err != nil || len(removals) == 0 {
		return err
	}
	if err := t.stageRemovals(ctx, delivered(removals)); err != nil {
		return err
	}
	counts, err := tableRows{t, t.removals}.Count(ctx, schema.Columns{{Target: schema.HashColumn}})
	if err == nil && !counts.Holds() {
		return warehouse.ErrUnsound
	}
	return err
}

// share implements warehouse.Share. Its target is never claimed, and the token tags its files.
type share struct {
	target   *target
	delivery warehouse.Delivery
	// pending says that it may have files in the stage which no delivery lists.
	pending bool
}

// Share starts one try at a range of the order with a ticket.
func (w *Warehouse) Share(name api.TableName, task, ticket string) warehouse.Share {
	t := w.target(name, task)
	t.mailbox = ticket
	return &share{target: t}
}

func (s *share) Order(ctx context.Context) ([]byte, error) {
	notes, err := s.target.readNotes(ctx, orderNote)
	if err != nil || len(notes) != 1 {
		return nil, s.explain(ctx, cmp.Or(err, errNoOrder))
	}
	return []byte(notes[0]["note"]), nil
}

func (s *share) explain(ctx context.Context, err error) error {
	if hasCode(err, codeMissing) {
		return errNoOrder
	}
	return s.target.explain(ctx, err)
}

func (s *share) Count(ctx context.Context, window *axis.Window) (count int64, err error) {
	err = s.target.one(ctx, "SELECT COUNT(*) FROM "+s.target.table+" T "+within(window), &count)
	return count, s.target.explain(ctx, err)
}

func (s *share) Hashes(ctx context.Context, window *axis.Window, count int64, each func(rowhash.Hash) bool) error {
	return s.target.streamHashes(ctx, "SELECT "+hashColumn+" FROM "+s.target.table+" T "+within(window), count, each)
}

func (s *share) Stage(ctx context.Context, load warehouse.Load) (err error) {
	s.delivery.Rows, err = s.upload(ctx, "rows", value.ArrowSchema(load.Columns), load.Batches)
	return err
}

func (s *share) StageRemovals(ctx context.Context, hashes []rowhash.Hash) (err error) {
	fields, batches := value.HashBatches(ctx, hashes)
	s.delivery.Removals, err = s.upload(ctx, "removals", fields, batches)
	return err
}

func (s *share) upload(ctx context.Context, kind string, fields *arrow.Schema, batches <-chan arrow.RecordBatch) (map[string]int64, error) {
	t := s.target
	s.pending = true
	files, err := t.upload(ctx, t.folder(t.mailbox), t.token+"_"+kind+"_", fields, batches)
	return files, t.explain(ctx, err)
}

func (s *share) Deliver(ctx context.Context, index int, report []byte) error {
	s.delivery.Range, s.delivery.Report = index, report
	note, err := json.Marshal(s.delivery)
	if err == nil {
		err = s.target.post(ctx, deliveryNote, note)
	}
	s.pending = s.pending && err != nil
	return s.explain(ctx, err)
}

func (s *share) CleanUp(ctx context.Context) {
	if !s.pending {
		return
	}
	if _, err := s.target.countNotes(ctx); hasCode(err, codeMissing) {
		_ = s.target.exec(ctx, "REMOVE "+stagePath(s.target.folder(s.target.mailbox))) // There is no one left to tell.
	}
}
