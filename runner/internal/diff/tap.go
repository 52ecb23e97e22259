package diff

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// tap decodes a few columns of the rows that pass, as they would land.
type tap struct {
	positions []int
	cells     [][]byte
	batcher   *value.Batcher
	see       func(arrow.RecordBatch)
}

type taps []*tap

func newTap(snapshot source.Snapshot, all, wanted schema.Columns, see func(arrow.RecordBatch)) *tap {
	t := &tap{cells: make([][]byte, len(wanted)), batcher: value.NewBatcher(wanted, snapshot.Decoder, false, value.Limits{}), see: see}
	for _, column := range wanted {
		t.positions = append(t.positions, slices.Index(all, column))
	}
	return t
}

func (all taps) add(row [][]byte) error {
	for _, t := range all {
		for i, position := range t.positions {
			t.cells[i] = row[position]
		}
		if err := t.batcher.Append(t.cells, rowhash.Hash{}); err != nil {
			return err
		}
		if t.batcher.Full() {
			t.see(t.batcher.Take())
		}
	}
	return nil
}

func (all taps) flush() {
	for _, t := range all {
		t.see(t.batcher.Take())
	}
}
