package pgconnect

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/viewsync/viewsync/runner/internal/dial"
)

const (
	// longAnswer is how many bytes of an answer are read as soon as they come.
	longAnswer = 1 << 20
	// After a smallPiece of a long answer comes a pause. A server that had to wait has more than that ready, so it is not held up again.
	smallPiece = 32 << 10
	pause      = time.Millisecond
)

// pacedConn reads a long answer in large pieces. The server sends 8 KiB at a time, and
// waking up for each of those takes a third of this process's CPU time.
type pacedConn struct {
	net.Conn
	sleep func(time.Duration)
	// answered counts the bytes since the last request, which another goroutine may send.
	answered atomic.Int64
	// caughtUp is atomic too, since the driver drains a connection that it closes while a read may still be under way.
	caughtUp atomic.Bool
}

func dialPaced(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dial.Context(ctx, network, address)
	if err != nil || network == "unix" { // Its buffer does not grow, so a pause would hold up the server.
		return conn, err
	}
	return &pacedConn{Conn: conn, sleep: time.Sleep}, nil
}

func (c *pacedConn) Read(into []byte) (int, error) {
	if c.caughtUp.Load() && c.answered.Load() > longAnswer {
		c.sleep(pause)
	}
	n, err := c.Conn.Read(into)
	c.answered.Add(int64(n))
	c.caughtUp.Store(n < min(len(into), smallPiece))
	return n, err
}

func (c *pacedConn) Write(request []byte) (int, error) {
	c.answered.Store(0)
	return c.Conn.Write(request)
}
