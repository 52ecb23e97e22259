//go:build unix

package duckdb

import (
	"os"
	"syscall"
)

// tryLock takes the lock that DuckDB takes to write, until the file is closed.
func tryLock(file *os.File) bool {
	return syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}) == nil
}
