package snowflake

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// fileBytes is the size past which a file is closed. COPY loads files side by side, and the last one's upload overlaps nothing.
const fileBytes = 64 << 20

// writeParquet writes batches to a file until it is full. more is false once they have ended.
func writeParquet(ctx context.Context, path string, load warehouse.Load) (rows int64, more bool, err error) {
	fields := fileSchema(load)
	file, err := os.Create(path)
	if err != nil {
		return 0, false, err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	counted := &countingWriter{Writer: buffered}
	// A file is read once and whole, so statistics and dictionaries would not repay their cost.
	writer, err := pqarrow.NewFileWriter(fields, counted, parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithStats(false),
	), pqarrow.DefaultWriterProps())
	if err != nil {
		return 0, false, errors.Join(err, file.Close())
	}

	for more = true; more && err == nil && counted.bytes < fileBytes; {
		var batch arrow.RecordBatch
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case batch, more = <-load.Batches:
			switch {
			case !more || batch.NumRows() == 0:
			case load.WithRemovals:
				rows, err = rows+batch.NumRows(), writeFlagged(writer, fields, batch)
			default:
				rows, err = rows+batch.NumRows(), writer.Write(batch)
			}
		}
	}
	return rows, more, errors.Join(err, writer.Close(), buffered.Flush(), file.Close())
}

func fileSchema(load warehouse.Load) *arrow.Schema {
	fields := value.ArrowSchema(load.Columns).Fields()
	if load.WithRemovals {
		fields = append(fields, arrow.Field{Name: "gone", Type: arrow.FixedWidthTypes.Boolean})
	}
	return arrow.NewSchema(fields, nil)
}

// nullsAtOnce bounds the values that are made up for the rows to remove.
const nullsAtOnce = 1 << 18

// writeFlagged adds the flag to a batch. One that lists rows to remove gets NULL in all other columns.
func writeFlagged(writer *pqarrow.FileWriter, fields *arrow.Schema, batch arrow.RecordBatch) error {
	if batch.NumCols() > 1 {
		return writer.Write(withFlag(fields, batch.Columns(), false))
	}
	values := fields.Fields()[:fields.NumFields()-2]
	for from, step := int64(0), int64(nullsAtOnce/len(values)); from < batch.NumRows(); from += step {
		hashes := array.NewSlice(batch.Column(0), from, min(from+step, batch.NumRows()))
		var columns []arrow.Array
		for _, field := range values {
			columns = append(columns, array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, hashes.Len()))
		}
		if err := writer.Write(withFlag(fields, append(columns, hashes), true)); err != nil {
			return err
		}
	}
	return nil
}

func withFlag(fields *arrow.Schema, columns []arrow.Array, flag bool) arrow.RecordBatch {
	rows, flags := columns[0].Len(), array.NewBooleanBuilder(memory.DefaultAllocator)
	flags.AppendValues(slices.Repeat([]bool{flag}, rows), nil)
	return array.NewRecordBatch(fields, slices.Concat(columns, []arrow.Array{flags.NewArray()}), int64(rows))
}

type countingWriter struct {
	io.Writer
	bytes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.bytes += len(p)
	return w.Writer.Write(p)
}
