package oracle

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	goora "github.com/sijms/go-ora/v2"

	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// mock speaks enough of the server's protocol, as the driver reads it, to let that sign in on loopback and fetch
// one column of mockQuery. Its character set is UTF8.
type mock struct {
	tls          *tls.Config
	refusesLogin bool
	// width is the column's, in bytes. With none it is a temporary CLOB.
	width int
	// batches are the rows of the query's answer, and then of each fetch.
	batches [][]string
	// hanging, if set, is closed at the fetch after those, which then lasts until the client breaks it off.
	hanging chan struct{}

	mutex sync.Mutex
	seen  seen
}

// seen is what a mock has seen its client do.
type seen struct {
	fetchSizes []int
	breaks     int
	// lobs counts the temporary LOBs that the server holds.
	lobs, mostLOBs int
}

const mockQuery = "SELECT v FROM mock"

// The kinds of packet.
const (
	tnsConnect = 1
	tnsAccept  = 2
	tnsData    = 6
	tnsMarker  = 12
)

var temporaryLocator = []byte("mock\x40\x00\x00\x01")

func (m *mock) start(t *testing.T) (address string) {
	listener := sourcetest.Listen(t)
	if m.tls != nil {
		listener = tls.NewListener(listener, m.tls)
	}
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			m.serve(socket)
			_ = socket.Close()
		}
	}()
	return listener.Addr().String()
}

func (m *mock) saw() seen {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.seen
}

func (m *mock) serve(socket net.Conn) {
	send := func(kind byte, body []byte) {
		_, _ = socket.Write(slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(8+len(body))), []byte{0, 0, kind, 0, 0, 0}, body))
	}
	for header := make([]byte, 8); ; {
		if _, err := io.ReadFull(socket, header); err != nil {
			return
		}
		body := make([]byte, binary.BigEndian.Uint16(header)-8)
		if _, err := io.ReadFull(socket, body); err != nil {
			return
		}
		m.mutex.Lock()
		var reply []byte
		switch kind := header[4]; {
		case kind == tnsConnect: // Version 300, and packets of up to 32,767 bytes.
			send(tnsAccept, slices.Concat([]byte{1, 44, 0, 0, 0x7F, 0xFF, 0x7F, 0xFF, 0, 1, 0, 0, 0, 32}, make([]byte, 10)))
		case kind == tnsMarker && body[2] != 2:
			m.seen.breaks++
			send(tnsMarker, []byte{1, 0, 1})
		case kind == tnsMarker: // The reset after a break.
			send(tnsMarker, []byte{1, 0, 2})
			reply = summary(1013, "ORA-01013: user requested cancel")
		case len(body) > 3:
			reply = m.answer(body[2:])
		}
		m.mutex.Unlock()
		for part := range slices.Chunk(reply, 30000) {
			send(tnsData, append([]byte{0, 0}, part...))
		}
	}
}

func count(n int) []byte {
	digits := bytes.TrimLeft(binary.BigEndian.AppendUint32(nil, uint32(n)), "\x00")
	return append([]byte{byte(len(digits))}, digits...)
}

func short(text string) []byte { return append([]byte{byte(len(text))}, text...) }

func pair(key, value string, flag int) []byte {
	return slices.Concat(count(len(key)), short(key), count(len(value)), short(value), count(flag))
}

// summary ends each answer.
func summary(code int, message string) []byte {
	const cursor = 1
	reply := slices.Concat([]byte{4, 0}, count(code), []byte{0, 0}, count(cursor), make([]byte, 21))
	if code != 0 {
		reply = append(reply, short(message)...)
	}
	return reply
}

func (m *mock) answer(call []byte) []byte {
	is := func(start ...byte) bool { return bytes.HasPrefix(call, start) }
	switch {
	case is('('): // The rest of a long connect packet.
		return nil
	case is(1): // The protocol, with character sets 871 and 2000, and capabilities.
		return slices.Concat([]byte("\x01\x06\x00mock\x00\x67\x03\x00\x00\x00\x00\x0B"), make([]byte, 9), []byte{0x07, 0xD0},
			[]byte{40, 0, 0, 0, 0, 2, 0, 0, 2}, make([]byte, 32), []byte{7, 0, 1, 0, 0, 0, 0, 0})
	case is(2): // The types, and the zone.
		return []byte{2, 0, 0, 0, 0, 60, 60, 60, 0, 0, 0, 0, 0}
	case is(3, 0x76) && m.refusesLogin:
		return summary(1017, "ORA-01017: invalid username/password")
	case is(3, 0x76):
		return slices.Concat([]byte{8}, count(2), pair("AUTH_SESSKEY", strings.Repeat("A", 96), 0), pair("AUTH_VFR_DATA", "00", 6949), summary(0, ""))
	case is(3, 0x73):
		return slices.Concat([]byte{8}, count(2), pair("AUTH_SESSION_ID", "1", 0), pair("AUTH_SERIAL_NUM", "1", 0), summary(0, ""))
	case is(3, 0x3B):
		return slices.Concat([]byte{8}, count(1), short("v"), count(19<<24))
	case is(3, 0x5E) && bytes.Contains(call, []byte(mockQuery)):
		return append(m.describe(), m.nextBatch()...)
	case is(3, 0x5E):
		return summary(900, "ORA-00900: invalid SQL statement")
	case is(3, 5):
		size := append(make([]byte, 2), call[6:]...)
		m.seen.fetchSizes = append(m.seen.fetchSizes, int(binary.BigEndian.Uint16(size[len(size)-2:])))
		return m.nextBatch()
	case is(3, 0x60):
		return slices.Concat([]byte{14}, short("large"), summary(0, ""))
	case is(0x11, 0x60):
		m.seen.lobs -= bytes.Count(call, temporaryLocator)
	}
	return summary(0, "")
}

func (m *mock) describe() []byte {
	kind := goora.NCHAR
	if m.width == 0 {
		kind = goora.OCIClobLocator
	}
	return slices.Concat([]byte{16, 0, 0}, count(1), []byte{0, byte(kind), 0, 0, 0}, count(m.width), make([]byte, 4), count(871),
		[]byte{1}, count(m.width), make([]byte, 6))
}

func (m *mock) nextBatch() (reply []byte) {
	if len(m.batches) == 0 && m.hanging != nil {
		close(m.hanging)
		return nil
	}
	if len(m.batches) == 0 {
		return summary(1403, "ORA-01403: no data found")
	}
	for _, value := range m.batches[0] {
		reply = slices.Concat(reply, []byte{7}, short(value))
		if m.width == 0 {
			reply = append(reply, short(string(temporaryLocator))...)
			m.seen.lobs++
		}
	}
	m.batches, m.seen.mostLOBs = m.batches[1:], max(m.seen.mostLOBs, m.seen.lobs)
	return append(reply, summary(0, "")...)
}
