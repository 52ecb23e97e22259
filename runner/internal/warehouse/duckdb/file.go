package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// alias is the file's name in SQL. By default it would be the file's own, which a schema may share.
	alias = "viewsync_destination"
	// settings keep DuckDB from fetching extensions, and leave compacting to compact.
	settings = "?autoinstall_known_extensions=false&autoload_known_extensions=false&max_vacuum_tasks=0"

	lockWait = 30 * time.Second
	lockPoll = 200 * time.Millisecond
)

// file is a connection to a DuckDB file, which holds the file's lock.
type file struct {
	// path is absolute, and so cannot be taken for :memory: or a URL.
	path string
	db   *sql.DB
	conn *sql.Conn
	// inUse is the database or the schema of the last USE.
	inUse string
}

// attach takes the options of ATTACH, and the settings that decide the format of a file that is missing.
func attach(ctx context.Context, path, options, format string) (*file, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("duckdb", settings+format)
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &file{path: absolute, db: db, conn: conn}
	if err := f.lock(ctx, path, options); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) lock(ctx context.Context, typedPath, options string) error {
	statement := fmt.Sprintf("SET TimeZone = 'UTC'; SET temp_directory = %s; ATTACH %s AS %s (TYPE duckdb%s)",
		literal(f.path+".tmp"), literal(f.path), alias, options)
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	for {
		err := f.exec(context.WithoutCancel(ctx), statement)
		if err == nil {
			return nil
		}
		if !strings.Contains(err.Error(), "Could not set lock") {
			return fault.New(api.ReasonDestinationFailed, "cannot open %s as a DuckDB file (%w): "+
				"check destination.duckdb.path, and that the file and its folder can be written", typedPath, err)
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return fault.New(api.ReasonDestinationBusy, "another program keeps %s locked: close it, or let it finish. "+
				"A DuckDB file has one writer, and no reader beside it", typedPath)
		}
	}
}

// close releases the file's lock.
func (f *file) close() error { return errors.Join(f.conn.Close(), f.db.Close()) }

// use sets where names without a database are looked up. A model's leave it out, since a view is also read under the file's own name.
func (f *file) use(ctx context.Context, place string) error {
	if f.inUse == place {
		return nil
	}
	f.inUse = "" // An interrupted USE may have taken effect.
	err := f.exec(ctx, "USE "+place)
	if err == nil {
		f.inUse = place
	}
	return err
}

func (f *file) exec(ctx context.Context, statement string, args ...any) error {
	_, err := f.conn.ExecContext(ctx, statement, args...)
	return err
}

func (f *file) execAll(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return f.exec(ctx, strings.Join(statements, "; "))
}

// eachRow has the whole result before its first row, so a query that fails has passed on none.
func (f *file) eachRow(ctx context.Context, each func(warehouse.Row) error, query string, args ...any) error {
	rows, err := f.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
