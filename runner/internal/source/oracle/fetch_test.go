package oracle

import (
	"context"
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// fetchAll reads from a mock as a Session's Stream does.
func fetchAll(ctx context.Context, t *testing.T, server *mock, options string) (all []string, err error) {
	parsed, err := parse(source.Credentials{URL: "oracle://u:p@" + server.start(t) + "/shop?" + options})
	require.NoError(t, err)
	connector, err := parsed.server("db").Connector(&sqldb.Dialer{})
	require.NoError(t, err)
	db := sql.OpenDB(connector)
	defer db.Close() //nolint:errcheck // Nothing was written.
	statement, err := db.PrepareContext(ctx, mockQuery)
	require.NoError(t, err)
	defer statement.Close() //nolint:errcheck // Nothing was written.
	rows, err := statement.QueryContext(ctx)
	require.NoError(t, err)
	defer rows.Close() //nolint:errcheck // Err has what it would say.
	for rows.Next() {
		var text string
		require.NoError(t, rows.Scan(&text))
		all = append(all, text)
	}
	return all, rows.Err()
}

func TestRealDriverFetches(t *testing.T) {
	mustFetch := func(t *testing.T, server *mock, options string) []string {
		all, err := fetchAll(t.Context(), t, server, options)
		require.NoError(t, err)
		return all
	}
	t.Run("past an empty fetch", func(t *testing.T) {
		server := &mock{width: 10, batches: [][]string{{}, {"a", "b"}, {}, {}, {"c"}, {"d"}, {}}}
		require.Equal(t, []string{"a", "b", "c", "d"}, mustFetch(t, server, ""))
		require.Zero(t, server.saw().breaks)
	})
	t.Run("as many rows as fit", func(t *testing.T) {
		for _, tc := range []struct {
			width   int
			options string
			want    int
		}{{10, "", 5000}, {32672, "", 512}, {1 << 20, "", 200}, {0, "LOB FETCH=STREAM", 200}, {10, "PREFETCH_ROWS=7", 7}} {
			server := &mock{width: tc.width, batches: [][]string{{"a"}}}
			require.Len(t, mustFetch(t, server, tc.options), 1)
			require.Equal(t, []int{tc.want}, server.saw().fetchSizes, tc)
		}
	})
	t.Run("emoji in CESU-8", func(t *testing.T) {
		const high, low = "\xED\xA0\xBD", "\xED\xB8\x80"
		server := &mock{width: 40, batches: [][]string{{"a" + high + low + "한" + high + low, "한", high + "b" + low, low + high + low}}}
		require.Equal(t, []string{"a😀한😀", "한", high + "b" + low, low + "😀"}, mustFetch(t, server, ""))
	})
	t.Run("frees temporary LOBs", func(t *testing.T) {
		server := &mock{batches: slices.Repeat([][]string{slices.Repeat([]string{"x"}, 200)}, 12)}
		require.Equal(t, slices.Repeat([]string{"large"}, 2400), mustFetch(t, server, "LOB FETCH=STREAM"))
		require.Equal(t, mostTemporaryLOBs, server.saw().mostLOBs)
		require.Zero(t, server.saw().lobs)
	})
	t.Run("breaks off a later fetch", func(t *testing.T) {
		server := &mock{width: 10, batches: [][]string{{"a"}, {"b"}}, hanging: make(chan struct{})}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			<-server.hanging
			cancel()
		}()
		defer time.AfterFunc(30*time.Second, func() { panic("the fetch was not broken off") }).Stop()
		all, err := fetchAll(ctx, t, server, "")
		require.Error(t, err)
		require.Equal(t, []string{"a", "b"}, all)
		require.Equal(t, 1, server.saw().breaks)
	})
}
