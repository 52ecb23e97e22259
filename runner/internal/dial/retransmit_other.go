//go:build !linux

package dial

import "syscall"

// limitRetransmission leaves the system's own limit, since only Linux has TCP_USER_TIMEOUT.
func limitRetransmission(string, string, syscall.RawConn) error { return nil }
