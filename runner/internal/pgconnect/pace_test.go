package pgconnect

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// steadyServer always has so many bytes ready.
type steadyServer struct {
	net.Conn
	ready int
}

func (s steadyServer) Read(into []byte) (int, error)     { return min(s.ready, len(into)), nil }
func (s steadyServer) Write(request []byte) (int, error) { return len(request), nil }

func TestOnlyALongAnswerThatTricklesInIsPaced(t *testing.T) {
	const small = 8 << 10
	for name, tc := range map[string]struct{ ready, buffer, answer, pauses int }{
		"a short answer":                      {ready: small, buffer: readBuffer, answer: longAnswer},
		"a long one in small pieces":          {ready: small, buffer: readBuffer, answer: longAnswer + 10*small, pauses: 9},
		"a long one in large pieces":          {ready: smallPiece, buffer: readBuffer, answer: 2 * longAnswer},
		"a small buffer that fills, as TLS's": {ready: readBuffer, buffer: small, answer: 2 * longAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			pauses := 0
			conn := &pacedConn{Conn: steadyServer{ready: tc.ready}, sleep: func(time.Duration) { pauses++ }}
			for range 2 { // Each answer starts anew.
				pauses = 0
				_, err := conn.Write([]byte("request"))
				require.NoError(t, err)
				for into, read := make([]byte, tc.buffer), 0; read < tc.answer; {
					n, err := conn.Read(into)
					require.NoError(t, err)
					read += n
				}
				require.Equal(t, tc.pauses, pauses)
			}
		})
	}
}
