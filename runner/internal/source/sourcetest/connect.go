package sourcetest

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// Opener is a source's New.
type Opener func(source.Credentials) (source.Source, error)

// Listen opens a port on loopback for the length of a test.
func Listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func signIn(ctx context.Context, t *testing.T, open Opener, credentials source.Credentials) error {
	opened, err := open(credentials)
	require.NoError(t, err)
	defer opened.Close()
	_, err = opened.Check(ctx)
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hush")
	return err
}

// RunUnreachable points a real driver at a port that never answers, and at a closed one.
// The url has the password hush, and %s for the address.
func RunUnreachable(t *testing.T, open Opener, url string) {
	silent := Listen(t)
	credentials := source.Credentials{URL: fmt.Sprintf(url, silent.Addr())}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	defer time.AfterFunc(patience, func() { panic("a login did not stop") }).Stop()
	RequireFault(t, signIn(ctx, t, open, credentials), api.ReasonSourceUnreachable, "deadline")

	require.NoError(t, silent.Close())
	RequireFault(t, signIn(t.Context(), t, open, credentials), api.ReasonSourceUnreachable, "connection refused")
}

// RunHandshake points a real driver at a server that speaks TLS and nothing more.
func RunHandshake(t *testing.T, open Opener, url string) {
	pair, certificate := Certificate(t, "127.0.0.1")
	_, stranger := Certificate(t, "stranger.test")

	handshake := func(ca []byte) (client, server error) {
		listener, done := Listen(t), make(chan error)
		go func() {
			socket, err := listener.Accept()
			_ = listener.Close() // A driver may try again.
			if err == nil {
				err = tls.Server(socket, &tls.Config{Certificates: []tls.Certificate{pair}}).HandshakeContext(t.Context())
				_ = socket.Close()
			}
			done <- err
		}()
		return signIn(t.Context(), t, open, source.Credentials{URL: fmt.Sprintf(url, listener.Addr()), CA: ca}), <-done
	}
	for _, ca := range [][]byte{nil, stranger} {
		client, server := handshake(ca)
		RequireFault(t, client, api.ReasonSourceUnreachable, "ca.crt")
		require.Error(t, server)
	}
	_, server := handshake(certificate)
	require.NoError(t, server)
}
