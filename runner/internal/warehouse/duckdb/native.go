package duckdb

// This file reaches past database/sql, which moves one value at a time, to
// DuckDB's C API. The driver wraps the same calls, but only under a build tag
// that `go install` would not set.

/*
#include <stdlib.h>

// Linked in by the driver.
int duckdb_arrow_scan(void *connection, const char *table_name, void *stream);
int duckdb_pending_prepared_streaming(void *statement, void **pending);
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// native lends work the C handle of the connection, which the driver keeps private.
func (f *file) native(work func(mapping.Connection) error) error {
	return f.conn.Raw(func(driverConn any) error {
		field := reflect.ValueOf(driverConn).Elem().FieldByName("conn")
		if !field.IsValid() || field.Type() != reflect.TypeFor[mapping.Connection]() {
			return errors.New("this build has a DuckDB driver that viewsync does not know: build with the version in go.mod")
		}
		return work(mapping.Connection{Ptr: field.FieldByName("Ptr").UnsafePointer()})
	})
}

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
	err := f.native(func(conn mapping.Connection) error {
		if C.duckdb_arrow_scan(conn.Ptr, name, unsafe.Pointer(stream)) != 0 {
			return errors.New("DuckDB refused the Arrow stream")
		}
		return nil
	})
	if err != nil {
		return err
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

// stream passes on the chunks of a result whose columns are all of one type and never NULL, until each returns false.
func (f *file) stream(ctx context.Context, query string, kind mapping.Type, each func(mapping.DataChunk) bool) error {
	return f.native(func(conn mapping.Connection) error {
		interrupted := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			mapping.Interrupt(conn)
			close(interrupted)
		})
		err := fetchAll(ctx, conn, query, kind, each)
		if !stop() { // The interrupt must not reach the next statement.
			<-interrupted
		}
		return cmp.Or(ctx.Err(), err)
	})
}

func fetchAll(ctx context.Context, conn mapping.Connection, query string, kind mapping.Type, each func(mapping.DataChunk) bool) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if err := startStreaming(conn, query, &result); err != nil {
		return err
	}
	for column := range mapping.ColumnCount(&result) {
		if mapping.ColumnType(&result, column) != kind {
			return errors.New("a column of viewsync's own has been given another type")
		}
	}
	for more := true; more && ctx.Err() == nil; {
		chunk := mapping.FetchChunk(result)
		if chunk.Ptr == nil {
			break
		}
		more = each(chunk)
		mapping.DestroyDataChunk(&chunk)
	}
	if message := mapping.ResultError(&result); message != "" { // A stream that fails just ends.
		return &duckdb.Error{Msg: message}
	}
	return nil
}

// startStreaming gives a result that is computed as it is fetched, and so is never in memory whole.
func startStreaming(conn mapping.Connection, query string, result *mapping.Result) error {
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.Prepare(conn, query, &statement) == mapping.StateError {
		return &duckdb.Error{Msg: mapping.PrepareError(statement)}
	}
	handle := new(unsafe.Pointer)
	failed := C.duckdb_pending_prepared_streaming(statement.Ptr, handle) != 0
	pending := mapping.PendingResult{Ptr: *handle}
	defer mapping.DestroyPending(&pending)
	if failed {
		return &duckdb.Error{Msg: mapping.PendingError(pending)}
	}
	if mapping.ExecutePending(pending, result) == mapping.StateError {
		return &duckdb.Error{Msg: mapping.ResultError(result)}
	}
	return nil
}

// vectorOf returns a column of a chunk, which lasts as long as the chunk does.
func vectorOf[T any](chunk mapping.DataChunk, column int) []T {
	data := mapping.VectorGetData(mapping.DataChunkGetVector(chunk, mapping.IdxT(column)))
	return unsafe.Slice((*T)(data), mapping.DataChunkGetSize(chunk))
}
