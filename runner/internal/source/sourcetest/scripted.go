package sourcetest

import (
	"context"
	"database/sql/driver"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// Scripted stands in for a driver and its server. It shows how a source treats the driver's
// values, errors and habits. It cannot show that a catalog query asks for the right thing.
type Scripted struct {
	Script
	// Relations are by their names in lower case.
	Relations map[string]*Relation
	// Refusals are the errors of whole statements.
	Refusals map[string]error

	mutex      sync.Mutex
	conns      []*scriptedConn
	statements []string
	running    atomic.Int64
}

// Script is what differs from driver to driver.
type Script struct {
	// Dialect returns a new one.
	Dialect     func() sqldb.Dialect
	SceneSchema string
	// Spell gives a plain name the case that the catalog has it in.
	Spell func(name string) string
	// These describe the scene's columns. Number is how the driver gives a whole number.
	Integer, Text, Date, Timestamp, Instant Type
	Number                                  func(n int) driver.Value

	// Catalog answers the statements that are the dialect's own. It reports false for any other.
	Catalog func(statement string, args []driver.Value) (result Result, known bool)
	// Begin is the driver's BeginTx. Freeze, if set, is the statement that gives a transaction its snapshot.
	Begin  func(options driver.TxOptions) (snapshot bool, err error)
	Freeze string
	// HeedsContextInFetch says that a context ends a query even after its first answer.
	HeedsContextInFetch bool

	// These are the server's errors. NoColumn takes the column's name.
	Broken, Arithmetic, ManyRows error
	NoColumn                     func(name string) error
	// Aborts, if set, returns what all statements give until a rollback, after an error that ends the transaction. After any other it returns nil.
	Aborts func(err error) error
}

// NewScripted returns a server with the scene, and with the tables of RunTypes.
func NewScripted(script Script, types []Type) *Scripted {
	return &Scripted{Script: script, Relations: newScene(script, types), Refusals: map[string]error{}}
}

// Connect implements Server.
func (s *Scripted) Connect(t *testing.T) source.Source {
	listener := Listen(t)
	return sqldb.New(sqldb.Server{
		Product: "the script", Address: listener.Addr().String(), Secret: "db",
		Connector: func(dialer *sqldb.Dialer) (driver.Connector, error) {
			return connector{s, dialer, listener.Addr().String()}, nil
		},
	}, s.Dialect())
}

type connector struct {
	server  *Scripted
	dialer  *sqldb.Dialer
	address string
}

func (connector) Driver() driver.Driver { return nil }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	socket, err := c.dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	conn := &scriptedConn{server: c.server, socket: socket, closed: make(chan struct{})}
	go func() {
		_, _ = io.Copy(io.Discard, socket)
		close(conn.closed)
	}()
	c.server.mutex.Lock()
	defer c.server.mutex.Unlock()
	c.server.conns = append(c.server.conns, conn)
	return conn, nil
}

// Schema implements Server.
func (s *Scripted) Schema() string { return s.SceneSchema }

// Administer implements Server, for the contract's statements.
func (s *Scripted) Administer(t *testing.T, statement string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	stock := s.Relations["stock"]
	switch verb, _, _ := strings.Cut(statement, " "); verb {
	case "INSERT":
		stock.Rows = append(slices.Clone(stock.Rows), s.row("5|oak|3|1|d"))
	case "DELETE":
		stock.Rows = stock.Rows[:len(Rows)]
	default:
		require.Regexp(t, `^GRANT SELECT ON (?i:`+s.SceneSchema+`\.secret) TO .(?i:reader).$`, statement)
		s.Relations["secret"].Hidden = false
	}
}

// Running implements Server.
func (s *Scripted) Running(*testing.T) int { return int(s.running.Load()) }

// Disconnect implements Server.
func (s *Scripted) Disconnect(*testing.T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, conn := range s.conns {
		_ = conn.socket.Close()
		<-conn.closed
	}
}

// Sent returns all statements in their order.
func (s *Scripted) Sent() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.statements)
}

// Find returns the relation with a name, which may be qualified and in quotes.
func (s *Scripted) Find(name string) *Relation {
	traits := s.Dialect().Traits()
	for _, relation := range s.Relations {
		if name == relation.Name || name == traits.Quote(s.SceneSchema)+"."+traits.Quote(relation.Name) {
			return relation
		}
	}
	return nil
}

func (s *Scripted) answer(conn *scriptedConn, statement string, args []driver.Value) (Result, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if conn.lost() {
		return Result{}, driver.ErrBadConn
	}
	if conn.aborted != nil {
		return Result{}, conn.aborted
	}
	s.statements = append(s.statements, statement)
	if refusal := s.Refusals[statement]; refusal != nil {
		return Result{}, refusal
	}
	if statement == s.Freeze {
		conn.hasSnapshot = conn.inTransaction
		return Result{}, nil
	}
	if result, known := s.Catalog(statement, args); known {
		if len(result.Rows) > 0 {
			result.Types = make([]string, len(result.Rows[0]))
		}
		return result, nil
	}
	result, err := s.evaluate(conn, statement)
	if s.Aborts != nil && conn.inTransaction {
		conn.aborted = s.Aborts(err)
	}
	return result, err
}
