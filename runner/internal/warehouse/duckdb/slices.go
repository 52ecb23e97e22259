package duckdb

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/viewsync/viewsync/runner/internal/memory"
)

const (
	// vectorRows is how many rows of a row group DuckDB holds at once, however large they are.
	vectorRows = 2048
	// sliceBytes is how much of that is too much. Such rows are loaded a slice at a time, each into a row group of its own.
	sliceBytes = 16 * memory.MiB
)

// slicer cuts a stream of batches where its rows are large. Other rows are all one slice.
type slicer struct {
	batches <-chan arrow.RecordBatch
	// ahead has been taken from the stream, and starts the next slice.
	ahead arrow.RecordBatch
	// room is how many bytes of a vector DuckDB has memory for in this slice.
	room int64
	// allowed is how many more bytes the whole stream may have. It ends once that is negative.
	allowed int64
	// slice and whole measure the vector that is being filled, in this slice and as if there were no cuts.
	slice, whole vector
	// largestVector is the most that whole has come to.
	largestVector int64
}

type vector struct{ rows, bytes int64 }

func (v vector) with(rows, bytes int64) vector {
	if v.rows >= vectorRows {
		return vector{rows, bytes}
	}
	return vector{v.rows + rows, v.bytes + bytes}
}

// next returns the slice's next batch, or nil at its end.
func (s *slicer) next() arrow.RecordBatch {
	batch := s.ahead
	s.ahead = nil
	if batch == nil {
		batch = <-s.batches
	}
	if batch == nil {
		return nil
	}
	rows, bytes := batch.NumRows(), textBytes(batch)
	grown := s.slice.with(rows, bytes)
	if grown.bytes <= s.room {
		s.allowed -= bytes + rows*batch.NumCols()*8
	}
	if grown.bytes > s.room || s.allowed < 0 {
		s.ahead = batch
		return nil
	}
	s.slice, s.whole = grown, s.whole.with(rows, bytes)
	s.largestVector = max(s.largestVector, s.whole.bytes)
	return batch
}

// advance starts the next slice, if there is one.
func (s *slicer) advance() bool {
	if s.ahead == nil {
		return false
	}
	s.slice, s.room = vector{}, max(textBytes(s.ahead), sliceBytes)
	return true
}

// textBytes adds up the values that have no fixed size.
func textBytes(batch arrow.RecordBatch) (bytes int64) {
	for _, column := range batch.Columns() {
		if values, ok := column.(array.BinaryLike); ok {
			bytes += int64(len(values.ValueBytes()))
		}
	}
	return bytes
}
