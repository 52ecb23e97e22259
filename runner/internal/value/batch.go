package value

import (
	"context"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	batchBytes = 4 << 20
	// batchRawBytes ends a batch of large values sooner, since those are the ones that really take what they count for.
	batchRawBytes = batchBytes / 2
	// valueOverhead bounds what a value takes in Arrow beyond its raw bytes.
	valueOverhead = 16
)

// HashField is the last field of every batch. It is marked as a UUID, the
// 16-byte type that warehouses store most cheaply.
var HashField = arrow.Field{
	Name:     "hash",
	Type:     &arrow.FixedSizeBinaryType{ByteWidth: rowhash.Size},
	Metadata: arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{"arrow.uuid"}),
}

// HashBatches returns hashes as batches of no other column. Each is made when it is asked for, until the context ends.
func HashBatches(ctx context.Context, hashes []rowhash.Hash) <-chan arrow.RecordBatch {
	fields, batches := ArrowSchema(nil), make(chan arrow.RecordBatch)
	go func() {
		defer close(batches)
		record := array.NewRecordBuilder(memory.DefaultAllocator, fields)
		for some := range slices.Chunk(hashes, batchRawBytes/rowhash.Size) {
			record.Reserve(len(some))
			for _, hash := range some {
				stored := hash.Bytes()
				record.Field(0).(*array.FixedSizeBinaryBuilder).Append(stored[:])
			}
			select {
			case batches <- record.NewRecordBatch():
			case <-ctx.Done():
				return
			}
		}
	}()
	return batches
}

// FieldName names a column's field by its position, which keeps users' names out of file formats.
func FieldName(position int) string { return "c" + strconv.Itoa(position) }

// ArrowSchema returns the schema of the batches for these columns.
func ArrowSchema(columns schema.Columns) *arrow.Schema {
	fields := make([]arrow.Field, len(columns), len(columns)+1)
	for i, column := range columns {
		fields[i] = arrow.Field{Name: FieldName(i), Type: arrowType(column.Type), Nullable: true}
	}
	return arrow.NewSchema(append(fields, HashField), nil)
}

var arrowTypes = map[landing.Kind]arrow.DataType{
	landing.Boolean:   arrow.FixedWidthTypes.Boolean,
	landing.SmallInt:  arrow.PrimitiveTypes.Int16,
	landing.Integer:   arrow.PrimitiveTypes.Int32,
	landing.BigInt:    arrow.PrimitiveTypes.Int64,
	landing.Real:      arrow.PrimitiveTypes.Float32,
	landing.Double:    arrow.PrimitiveTypes.Float64,
	landing.Text:      arrow.BinaryTypes.String,
	landing.JSON:      arrow.BinaryTypes.String,
	landing.Binary:    arrow.BinaryTypes.Binary,
	landing.Date:      arrow.FixedWidthTypes.Date32,
	landing.Time:      arrow.FixedWidthTypes.Time64us,
	landing.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond},
	landing.Instant:   &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
}

func arrowType(t landing.Type) arrow.DataType {
	if t.Kind == landing.Decimal {
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	}
	return arrowTypes[t.Kind]
}

// Batcher decodes rows into Arrow batches of a bounded size.
type Batcher struct {
	record   *array.RecordBuilder
	writers  []*Writer
	decoders []Decoder
	hashes   *array.FixedSizeBinaryBuilder
	// values and rawBytes measure the batch.
	values, rawBytes int
}

// NewBatcher returns a Batcher. With strict, any substitute is an error.
func NewBatcher(columns schema.Columns, decoder func(schema.Column) Decoder, strict bool, limits Limits) *Batcher {
	record := array.NewRecordBuilder(memory.DefaultAllocator, ArrowSchema(columns))
	batcher := &Batcher{record: record, hashes: record.Field(len(columns)).(*array.FixedSizeBinaryBuilder)}
	for i, column := range columns {
		batcher.writers = append(batcher.writers, &Writer{column: column, builder: record.Field(i), strict: strict, limits: limits})
		batcher.decoders = append(batcher.decoders, decoder(column))
	}
	return batcher
}

// Append adds a row of raw values, of which nil is NULL. After an error the Batcher is of no more use.
func (b *Batcher) Append(row [][]byte, hash rowhash.Hash) error {
	size := 0
	for _, raw := range row {
		size += len(raw)
	}
	if size > maxValueBytes {
		if err := b.refuseIfTooLarge(row, size); err != nil {
			return err
		}
	}
	b.values, b.rawBytes = b.values+len(row), b.rawBytes+size
	for i, raw := range row {
		if raw == nil {
			b.writers[i].builder.AppendNull()
		} else if err := b.decoders[i](b.writers[i], raw); err != nil {
			return err
		}
	}
	stored := hash.Bytes()
	b.hashes.Append(stored[:])
	return nil
}

// Full reports whether the batch has reached its size.
func (b *Batcher) Full() bool {
	return b.rawBytes >= batchRawBytes || b.rawBytes+b.values*valueOverhead >= batchBytes
}

// Empty reports whether there is no row to take.
func (b *Batcher) Empty() bool { return b.hashes.Len() == 0 }

// Take returns the rows added since the last call.
func (b *Batcher) Take() arrow.RecordBatch {
	// After a single large value, the next batch is unlikely to need as much.
	batch, typical := b.record.NewRecordBatch(), b.Full() && b.rawBytes < batchBytes
	b.values, b.rawBytes = 0, 0
	if typical {
		b.reserveLike(batch)
	}
	return batch
}

// reserveLike spares the next batch from growing, and so copying, its buffers step by step.
func (b *Batcher) reserveLike(batch arrow.RecordBatch) {
	withMargin := func(n int) int { return n + n/16 }
	b.record.Resize(withMargin(int(batch.NumRows())))
	for i, column := range batch.Columns() {
		if values, ok := column.(array.BinaryLike); ok {
			b.record.Field(i).(interface{ ReserveData(n int) }).ReserveData(withMargin(len(values.ValueBytes())))
		}
	}
}
