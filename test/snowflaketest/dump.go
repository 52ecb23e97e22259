package snowflaketest

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// dump is an account at rest. Dumps are committed as fixtures, so its JSON may only grow.
type dump struct {
	Schemas []string `json:"schemas"`
	Stages  []string `json:"stages"`
	// Objects has the tables, and then the views in the order in which they were made.
	Objects []dumpedObject `json:"objects"`
	// Files are the staged files, by their path under StageDir.
	Files map[string][]byte `json:"files,omitempty"`
}

type dumpedObject struct {
	Name    string         `json:"name"`
	IsView  bool           `json:"isView,omitempty"`
	Comment string         `json:"comment,omitempty"`
	Columns []dumpedColumn `json:"columns"`
	// Modifier and Query are what GET_DDL shows beside those.
	Modifier string `json:"modifier,omitempty"`
	Query    string `json:"query,omitempty"`
	// Definition is DuckDB's statement that creates the object, and Rows has DuckDB's text for each value.
	Definition string      `json:"definition"`
	Rows       [][]*string `json:"rows,omitempty"`
}

type dumpedColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

const listDefinitions = `SELECT schema_name, name, sql FROM (
	SELECT database_name, schema_name, table_name AS name, sql, 0 AS position FROM duckdb_tables() UNION ALL
	SELECT database_name, schema_name, view_name, sql, view_oid FROM duckdb_views()
) WHERE database_name = '` + Database + `' ORDER BY position, schema_name, name`

// Dump returns, as JSON, what clients have committed: schemas, tables with their rows, views, stages and their files.
// It leaves out logins, and what Deny and Decorate did.
func (s *Server) Dump(ctx context.Context) (text []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()

	account := dump{Schemas: slices.Sorted(maps.Keys(s.catalog.schemas)), Stages: slices.Sorted(maps.Keys(s.catalog.stages))}
	definitions, err := fetch(ctx, conn, listDefinitions)
	if err != nil {
		return nil, err
	}
	for _, row := range definitions.rows {
		object, err := s.dumpObject(ctx, conn, quote(Database)+"."+quote(*row[0])+"."+quote(*row[1]), *row[2])
		if err != nil {
			return nil, err
		}
		account.Objects = append(account.Objects, object)
	}
	if account.Files, err = readFiles(os.DirFS(s.StageDir)); err != nil {
		return nil, err
	}
	return json.MarshalIndent(account, "", " ")
}

func (s *Server) dumpObject(ctx context.Context, conn *sql.Conn, name, definition string) (dumpedObject, error) {
	found, err := s.catalog.table(name)
	if err != nil {
		return dumpedObject{}, err
	}
	object := dumpedObject{Name: name, IsView: found.isView, Comment: found.comment, Modifier: found.modifier, Query: found.query, Definition: definition}
	for _, c := range found.columns {
		object.Columns = append(object.Columns, dumpedColumn{Name: c.name, Type: c.kind})
	}
	if found.isView {
		return object, nil
	}
	contents, err := fetch(ctx, conn, "SELECT COLUMNS(*)::VARCHAR FROM "+name)
	object.Rows = contents.rows
	return object, err
}

func readFiles(dir fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[path], err = fs.ReadFile(dir, path)
		return err
	})
	return files, err
}

// Restore fills an empty account with what Dump returned.
func (s *Server) Restore(ctx context.Context, text []byte) (err error) {
	var account dump
	if err := json.Unmarshal(text, &account); err != nil {
		return fmt.Errorf("read the dump: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() {
		_, resetErr := conn.ExecContext(ctx, "USE memory")
		err = errors.Join(err, resetErr, conn.Close())
	}()
	if _, err := conn.ExecContext(ctx, "USE "+Database); err != nil {
		return err
	}

	for _, schema := range account.Schemas {
		if _, err := conn.ExecContext(ctx, "CREATE SCHEMA "+schema); err != nil {
			return err
		}
		s.catalog.schemas[schema] = true
	}
	for _, stage := range account.Stages {
		s.catalog.stages[stage] = true
	}
	for _, object := range account.Objects {
		if err := s.restoreObject(ctx, conn, object); err != nil {
			return fmt.Errorf("restore %s: %w", object.Name, err)
		}
	}
	for name, content := range account.Files {
		path := filepath.Join(s.StageDir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) restoreObject(ctx context.Context, conn *sql.Conn, object dumpedObject) error {
	if _, err := conn.ExecContext(ctx, object.Definition); err != nil {
		return err
	}
	restored := &table{isView: object.IsView, comment: object.Comment, modifier: object.Modifier, query: object.Query, loaded: map[string]bool{}}
	for _, c := range object.Columns {
		restored.columns = append(restored.columns, column{name: c.Name, kind: c.Type})
	}
	s.catalog.tables[object.Name] = restored
	if len(object.Rows) == 0 {
		return nil
	}

	rows := make([]string, len(object.Rows))
	for i, row := range object.Rows {
		values := make([]string, len(row))
		for j, value := range row {
			values[j] = "NULL"
			if value != nil {
				values[j] = "'" + strings.ReplaceAll(*value, "'", "''") + "'"
			}
		}
		rows[i] = "(" + strings.Join(values, ", ") + ")"
	}
	_, err := conn.ExecContext(ctx, "INSERT INTO "+object.Name+" VALUES "+strings.Join(rows, ", "))
	return err
}
