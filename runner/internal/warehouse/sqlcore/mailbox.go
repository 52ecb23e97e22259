package sqlcore

// A range's pod only uploads parts, under names of its own, and then lists them in the order's mailbox, which is a
// staged table. The run's pod loads the parts that it picks. So a pod that is lost or late can add no row to anything.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/internal/landing"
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

var errNoOrder = errors.New("the run that ordered this range has ended, or a later one has claimed its target")

// Mailbox is where a run's pod leaves an order for the pods of its ranges, and they their deliveries.
type Mailbox struct {
	target *Target
	name   warehouse.Name
	// notes is how many it had when they were last read.
	notes int64
}

// Delivery is what one try at one range has left.
type Delivery struct {
	Range  int             `json:"range"`
	Report json.RawMessage `json:"report"`
	// Rows and Removals count the rows in each of its parts.
	Rows     map[string]int64 `json:"rows,omitempty"`
	Removals map[string]int64 `json:"removals,omitempty"`
}

// TakesUploads reports whether other pods can stage rows for the target.
func (t *Target) TakesUploads() bool { return t.warehouse.Upload != nil }

// Order makes a mailbox with an order in it.
func (t *Target) Order(ctx context.Context, order []byte) (_ *Mailbox, err error) {
	text := landing.Type{Kind: landing.Text}
	m := &Mailbox{target: t, notes: 1}
	m.name, err = t.defineStaged(ctx, stagedTable{name: t.newStagedName(false), isMailbox: true},
		warehouse.Definition{Columns: t.Dialect.LandAll(schema.Columns{schema.Stored("kind", text), schema.Stored("note", text)})})
	if err == nil {
		err = m.post(ctx, orderNote, order)
	}
	return m, t.diagnose(ctx, err)
}

// Ticket is what other pods find the mailbox by.
func (m *Mailbox) Ticket() string { return m.name.Table }

func (m *Mailbox) post(ctx context.Context, kind string, note []byte) error {
	d := m.target.Dialect
	_, err := m.target.run(ctx, warehouse.Statement{
		SQL:  "INSERT INTO " + m.name.SQL + " (KIND, NOTE) VALUES (" + d.Parameter(1, landing.Text) + ", " + d.Parameter(2, landing.Text) + ")",
		Args: []string{kind, string(note)},
	})
	return err
}

func (m *Mailbox) read(ctx context.Context, kind string) (notes []string, err error) {
	_, err = m.target.run(ctx, warehouse.Statement{
		SQL: "SELECT NOTE FROM " + m.name.SQL + " WHERE KIND = " + m.target.Dialect.Text(kind),
		Each: func(row warehouse.Row) error {
			notes = append(notes, "")
			return row.Scan(&notes[len(notes)-1])
		},
	})
	return notes, err
}

// count needs only metadata in Snowflake, so the virtual warehouse can sleep while the ranges are read.
func (m *Mailbox) count(ctx context.Context) (notes int64, err error) {
	err = m.target.queryRow(ctx, warehouse.Poll, "SELECT COUNT(NOTE) FROM "+m.name.SQL, &notes)
	return notes, err
}

// Deliveries returns all answers to the order, or nothing if none is new.
func (m *Mailbox) Deliveries(ctx context.Context) ([]Delivery, error) {
	count, err := m.count(ctx)
	if err != nil || count == m.notes {
		return nil, m.target.diagnose(ctx, err)
	}
	notes, err := m.read(ctx, deliveryNote)
	deliveries := make([]Delivery, len(notes))
	for i, note := range notes {
		err = errors.Join(err, json.Unmarshal([]byte(note), &deliveries[i]))
	}
	if err != nil {
		return nil, m.target.diagnose(ctx, err)
	}
	m.notes = 1 + int64(len(notes))
	return deliveries, nil
}

// Collect stages the parts of these deliveries, and of no other.
func (m *Mailbox) Collect(ctx context.Context, rows Rows, deliveries []Delivery) (staged Staged, err error) {
	candidate, removals := m.target.loadOf(rows), warehouse.Load{Mailbox: m.name, Parts: map[string]int64{}}
	candidate.Mailbox, candidate.Parts = m.name, map[string]int64{}
	for _, delivery := range deliveries {
		maps.Copy(candidate.Parts, delivery.Rows)
		maps.Copy(removals.Parts, delivery.Removals)
	}
	staged.Rows = rows
	for _, count := range removals.Parts {
		staged.Removed += count
	}
	if len(candidate.Parts) > 0 || rows.Replace {
		staged.Candidate, err = m.target.load(ctx, candidate)
	}
	if err == nil && staged.Removed > 0 {
		staged.Removals, err = m.target.load(ctx, removals)
	}
	return staged, err
}

// Courier is one try at one range of an order. Nothing that it uploads counts until it is delivered and collected.
type Courier struct {
	mailbox  Mailbox
	delivery Delivery
	// undelivered says that it may have uploaded parts which no delivery lists.
	undelivered bool
}

// Courier starts a try at a range of the order with a ticket. The target needs no claim.
func (t *Target) Courier(ticket string) *Courier {
	return &Courier{mailbox: Mailbox{target: t, name: t.workTable(ticket)}}
}

func (c *Courier) diagnose(ctx context.Context, err error) error {
	if warehouse.HasCause(err, warehouse.Missing) {
		return errNoOrder
	}
	return c.mailbox.target.diagnose(ctx, err)
}

// Order returns what the run's pod has left.
func (c *Courier) Order(ctx context.Context) ([]byte, error) {
	notes, err := c.mailbox.read(ctx, orderNote)
	if err != nil || len(notes) != 1 {
		return nil, c.diagnose(ctx, cmp.Or(err, errNoOrder))
	}
	return []byte(notes[0]), nil
}

// UploadRows takes the range's new rows.
func (c *Courier) UploadRows(ctx context.Context, columns schema.Columns, batches <-chan arrow.RecordBatch) (err error) {
	c.delivery.Rows, err = c.upload(ctx, warehouse.Load{Columns: columns, Table: columns, Batches: batches})
	return err
}

// UploadRemovals takes the hashes of the range's rows that are to go.
func (c *Courier) UploadRemovals(ctx context.Context, hashes []rowhash.Hash) (err error) {
	if len(hashes) > 0 {
		c.delivery.Removals, err = c.upload(ctx, warehouse.Load{Batches: value.HashBatches(ctx, hashes)})
	}
	return err
}

func (c *Courier) upload(ctx context.Context, load warehouse.Load) (map[string]int64, error) {
	t := c.mailbox.target
	load.Name, c.undelivered = t.newStagedName(false), true
	parts, err := t.warehouse.Upload(t.tagged(ctx), c.mailbox.name, load)
	return parts, c.diagnose(ctx, cmp.Or(err, ctx.Err()))
}

// Deliver lists the uploads in the mailbox, beside a report.
func (c *Courier) Deliver(ctx context.Context, index int, report []byte) error {
	c.delivery.Range, c.delivery.Report = index, report
	note, err := json.Marshal(c.delivery)
	if err == nil {
		err = c.mailbox.post(ctx, deliveryNote, note)
	}
	if err == nil {
		c.undelivered = false
	}
	return c.diagnose(ctx, err)
}

// CleanUp removes the uploads if the order's run has ended, and so can no longer do that.
func (c *Courier) CleanUp(ctx context.Context) {
	if !c.undelivered {
		return
	}
	if _, err := c.mailbox.count(ctx); warehouse.HasCause(err, warehouse.Missing) {
		t := c.mailbox.target
		_ = t.warehouse.Discard(t.tagged(ctx), c.mailbox.name, true) // Nobody is left to hear of an error.
	}
}
