package duckdb

/*
#include <stdlib.h>

// Linked in by the driver, which wraps it only under a build tag.
int duckdb_arrow_scan(void *connection, const char *table_name, void *stream);
*/
import "C"

import (
	"context"
	"errors"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// withStream lets work read batches, once and until next returns nil, from the view whose name it is given.
func (f *file) withStream(ctx context.Context, fields *arrow.Schema, next func() arrow.RecordBatch, work func(view string) error) error {
	const view = "_vs_stream"
	// The view is made in the database in use. In the file, it would outlast a kill.
	if err := f.use(ctx, "memory"); err != nil {
		return err
	}
	stream := (*cdata.CArrowArrayStream)(C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowArrayStream{}))))
	defer C.free(unsafe.Pointer(stream))
	cdata.ExportRecordReader(&batchReader{fields: fields, next: next}, stream)
	defer cdata.ReleaseCArrowArrayStream(stream)

	name := C.CString(view)
	defer C.free(unsafe.Pointer(name))
	if C.duckdb_arrow_scan(f.handle.Ptr, name, unsafe.Pointer(stream)) != 0 {
		return errors.New("DuckDB refused the Arrow stream")
	}
	// The view points at the stream, so it goes before the stream is freed.
	return errors.Join(work(view), f.exec(context.WithoutCancel(ctx), "DROP VIEW "+view))
}

// batchReader is an array.RecordReader over a function. The batches are in Go's memory, which frees itself.
type batchReader struct {
	fields  *arrow.Schema
	next    func() arrow.RecordBatch
	current arrow.RecordBatch
	ended   bool
}

func (r *batchReader) Next() bool {
	if !r.ended { // Each of DuckDB's threads may ask once more.
		r.current = r.next()
		r.ended = r.current == nil
	}
	return !r.ended
}

func (r *batchReader) Schema() *arrow.Schema          { return r.fields }
func (r *batchReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *batchReader) Record() arrow.RecordBatch      { return r.current }
func (r *batchReader) Err() error                     { return nil }
func (r *batchReader) Retain()                        {}
func (r *batchReader) Release()                       {}
