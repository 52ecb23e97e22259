package dial

import (
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func connect(t *testing.T, network, address string) net.Conn {
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	socket, err := Context(t.Context(), network, listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, socket.Close()) })
	return socket
}

func TestKernelGivesUpOnASilentPeerAfterAMinute(t *testing.T) {
	socket, err := connect(t, "tcp", "127.0.0.1:0").(*net.TCPConn).SyscallConn()
	require.NoError(t, err)
	option := func(level, name int) (value int) {
		require.NoError(t, socket.Control(func(fd uintptr) { value, err = unix.GetsockoptInt(int(fd), level, name) }))
		require.NoError(t, err)
		return value
	}
	require.Equal(t, 1, option(unix.SOL_SOCKET, unix.SO_KEEPALIVE))
	require.Equal(t, 60, option(unix.IPPROTO_TCP, unix.TCP_KEEPIDLE)+option(unix.IPPROTO_TCP, unix.TCP_KEEPCNT)*option(unix.IPPROTO_TCP, unix.TCP_KEEPINTVL))
	require.Equal(t, 60_000, option(unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT))
}

func TestUnixSocketTakesNoOptionOfTCP(t *testing.T) {
	require.IsType(t, &net.UnixConn{}, connect(t, "unix", filepath.Join(t.TempDir(), "s")))
}
