package duckdb

// This file calls DuckDB's C API through the driver's package mapping. A connection of database/sql would not do: it takes no
// Arrow stream without a build tag that `go install` would not set, holds a whole result at once, and hands it over a value at a time.

/*
// Linked in by the driver, whose package mapping lacks it.
int duckdb_pending_prepared_streaming(void *statement, void **pending);
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// interruptEvery is how often a statement is asked to stop. DuckDB forgets a request that comes just before one starts.
const interruptEvery = 50 * time.Millisecond

// engineError is a message of DuckDB's, which starts with its type, as in "IO Error: ".
type engineError string

func (e engineError) Error() string { return string(e) }

// connection is the only one to a DuckDB instance of its own.
type connection struct {
	database mapping.Database
	handle   mapping.Connection
}

func connect(settings map[string]string) (*connection, error) {
	var config mapping.Config
	defer mapping.DestroyConfig(&config)
	if mapping.CreateConfig(&config) == mapping.StateError {
		return nil, errors.New("cannot configure DuckDB")
	}
	for name, value := range settings {
		if mapping.SetConfig(config, name, value) == mapping.StateError {
			return nil, errors.New("DuckDB refused the setting " + name)
		}
	}
	c, message := &connection{}, ""
	if mapping.OpenExt("", &c.database, config, &message) == mapping.StateError || mapping.Connect(c.database, &c.handle) == mapping.StateError {
		c.close()
		return nil, errors.New("cannot start DuckDB: " + message)
	}
	return c, nil
}

func (c *connection) close() {
	mapping.Disconnect(&c.handle)
	mapping.Close(&c.database)
}

// request is SQL to run, of one statement or several. All but sql is for the last of them.
type request struct {
	sql  string
	args []string
	// streams says that the result is computed as it is fetched, and so is never in memory whole.
	streams bool
	read    func(*mapping.Result) error
}

func (c *connection) exec(ctx context.Context, sql string, args ...string) error {
	return c.send(ctx, request{sql: sql, args: args})
}

func (c *connection) execAll(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return c.exec(ctx, strings.Join(statements, "; "))
}

func (c *connection) send(ctx context.Context, last request) error {
	if c.handle.Ptr == nil {
		return errors.New("the DuckDB file is closed")
	}
	defer c.interruptWhenDone(ctx)()
	var statements mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&statements)
	count := mapping.ExtractStatements(c.handle, last.sql, &statements)
	if count == 0 {
		return engineError(cmp.Or(mapping.ExtractStatementsError(statements), "there is no statement"))
	}
	for i := range count {
		if err := ctx.Err(); err != nil {
			return err
		}
		var next request
		if i == count-1 {
			next = last
		}
		if err := c.execute(statements, i, next); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return nil
}

// interruptWhenDone stops what runs on the connection if the context ends. No interrupt comes after stop has returned.
func (c *connection) interruptWhenDone(ctx context.Context) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			mapping.Interrupt(c.handle)
			select {
			case <-stopping:
				return
			case <-time.After(interruptEvery):
			}
		}
	})
	return func() {
		if !unregister() {
			close(stopping)
			<-stopped
		}
	}
}

func (c *connection) execute(statements mapping.ExtractedStatements, index mapping.IdxT, r request) error {
	var prepared mapping.PreparedStatement
	defer mapping.DestroyPrepare(&prepared)
	if mapping.PrepareExtractedStatement(c.handle, statements, index, &prepared) == mapping.StateError {
		return engineError(mapping.PrepareError(prepared))
	}
	for i, arg := range r.args {
		if mapping.BindVarcharLength(prepared, mapping.IdxT(i+1), arg, mapping.IdxT(len(arg))) == mapping.StateError {
			return engineError(cmp.Or(mapping.PrepareError(prepared), "an argument is not valid UTF-8"))
		}
	}

	pending, started := start(prepared, r.streams)
	defer mapping.DestroyPending(&pending)
	if !started {
		return engineError(mapping.PendingError(pending))
	}
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.ExecutePending(pending, &result) == mapping.StateError {
		return engineError(mapping.ResultError(&result))
	}
	if r.read == nil {
		return nil
	}
	return r.read(&result)
}

func start(prepared mapping.PreparedStatement, streams bool) (pending mapping.PendingResult, started bool) {
	if !streams {
		started = mapping.PendingPrepared(prepared, &pending) != mapping.StateError
		return pending, started
	}
	handle := new(unsafe.Pointer)
	started = C.duckdb_pending_prepared_streaming(prepared.Ptr, handle) == 0
	return mapping.PendingResult{Ptr: *handle}, started
}
