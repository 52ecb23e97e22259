package duckdb

// DuckDB makes a file by writing three headers, and refuses one that lacks any. So a kill
// or a full disk at that moment leaves a file that holds nothing, and that no run could open.

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

const (
	// headerBytes is the size of a file that has no block yet.
	headerBytes = 3 * 4096
	// magic follows the first header's checksum.
	magic, magicAt = "DUCK", 8
)

// isUnfinished reports whether a file is the start of a new one, and no more.
func isUnfinished(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > headerBytes {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && holdsNothing(path, content)
}

func holdsNothing(path string, content []byte) bool {
	if log, err := os.Stat(path + ".wal"); err == nil && log.Size() > 0 {
		return false
	}
	neverWritten := len(bytes.Trim(content, "\x00")) == 0 // As a crash of the machine can leave it.
	cutShort := len(content) < headerBytes && bytes.HasPrefix(content[min(magicAt, len(content)):], []byte(magic))
	return len(content) <= headerBytes && (neverWritten || cutShort)
}

// finishFile gives an unfinished file the headers of a new one. It does so in place and under DuckDB's
// own lock: a file that was removed or replaced might be one that another program has just opened to fill.
func finishFile(ctx context.Context, path string, resources Resources) (err error) {
	if !isUnfinished(path) {
		return nil
	}
	headers, err := newHeaders(ctx, filepath.Dir(path), resources)
	if err != nil {
		return err
	}
	unfinished, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unfinished.Close()) }()
	if !tryLock(unfinished) { // Opening it waits for whoever has it.
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(unfinished, headerBytes+1))
	if err != nil || !holdsNothing(path, content) {
		return err
	}
	// Emptied first, it is still known as unfinished if this write is cut short too.
	if err := unfinished.Truncate(0); err != nil {
		return err
	}
	_, err = unfinished.WriteAt(headers, 0)
	return errors.Join(err, unfinished.Sync())
}

// newHeaders returns the content of a new file.
func newHeaders(ctx context.Context, parent string, resources Resources) (_ []byte, err error) {
	folder, err := os.MkdirTemp(parent, ".viewsync-new-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	path := filepath.Join(folder, "new.duckdb")
	made, err := attach(ctx, path, "", resources.formatOf(path))
	if err != nil {
		return nil, err
	}
	made.close()
	return os.ReadFile(path)
}
