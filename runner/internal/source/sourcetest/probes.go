package sourcetest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// RunProbes is the contract for what a source tells about itself. Asking must leave a snapshot as it was.
// The login may see the SQL of stock, and who waits for a lock.
func RunProbes(t *testing.T, server Server) {
	t.Run("gives a view's SQL", func(t *testing.T) { givesDefinitions(NewClient(t, server)) })
	t.Run("never goes back in time", func(t *testing.T) { movesForward(NewClient(t, server)) })
	t.Run("holds nobody up", func(t *testing.T) { blocksNobody(NewClient(t, server)) })
}

func (c *Client) addRow() (remove func()) {
	c.server.Administer(c.t, "INSERT INTO "+c.server.Schema()+".stock_rows VALUES (5, 'oak', 3, 1, 'd')")
	return func() { c.server.Administer(c.t, "DELETE FROM "+c.server.Schema()+".stock_rows WHERE id = 5") }
}

func givesDefinitions(c *Client) {
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, Rows, stock.MustRead())
	defer c.addRow()()
	definitions, err := stock.Definitions(c.ctx)
	require.NoError(c.t, err)
	require.Len(c.t, definitions, 1)
	require.Contains(c.t, strings.ToLower(definitions[0]), "stock_rows")
	require.Equal(c.t, Rows, stock.MustRead())

	definitions, err = c.Snapshot("parts", "").Definitions(c.ctx)
	require.NoError(c.t, err)
	require.Empty(c.t, definitions, "a table has none")
}

// movesForward holds for a server that won't tell too, if it never does.
func movesForward(c *Client) {
	earlier := c.Snapshot("stock", "").Position()
	defer c.addRow()()
	later := c.Snapshot("stock", "").Position()
	require.False(c.t, earlier.Standby)
	require.Equal(c.t, earlier.To.Known(), later.To.Known())
	require.Equal(c.t, later.From.Known(), later.To.Known())
	require.False(c.t, later.To.Behind(later.From))
	require.False(c.t, later.From.Behind(earlier.To))
	require.Equal(c.t, earlier.To.Known(), earlier.From.Behind(later.To), "a server that tells has to show a write")
}

func blocksNobody(c *Client) {
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, Rows, stock.MustRead())
	defer c.addRow()()
	session, err := c.Session(c.ctx)
	require.NoError(c.t, err)
	require.NotEmpty(c.t, session)
	blocks, err := NewClient(c.t, c.server).Blocks(c.ctx, session)
	require.NoError(c.t, err)
	require.False(c.t, blocks)
	require.Equal(c.t, Rows, stock.MustRead())
}
