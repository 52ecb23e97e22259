package sqlserver

import (
	"slices"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/sqlc-dev/teesql/ast"
	"github.com/sqlc-dev/teesql/parser"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// runSuite is all that holds for the script and for a real server alike.
func runSuite(t *testing.T, server sourcetest.Server) {
	sourcetest.Run(t, server)
	sourcetest.RunProbes(t, server)
	sourcetest.RunTypes(t, server, types)
	t.Run("spatial types as wkt", func(t *testing.T) {
		table := sourcetest.TableOf(slices.IndexFunc(types, func(each sourcetest.Type) bool { return each.Declared == "geography" }))
		spatial := sourcetest.NewClient(t, server).Snapshot(table, "", api.ColumnOverride{Name: "v", Type: "wkt"})
		require.Equal(t, []string{"0|SRID=4326;POINT (13.25 52.5)", "1|" + sourcetest.Null}, spatial.MustRead())
	})
	t.Run("indexed views", func(t *testing.T) {
		c := sourcetest.NewClient(t, server)
		catalog, err := c.List(t.Context())
		require.NoError(t, err)
		require.Contains(t, catalog, source.Listed{Relation: names.Relation{Schema: "scene", Name: "totals"}, Kind: source.IndexedView})

		totals := c.Snapshot("totals", "")
		require.Equal(t, key.Declared{Keys: []key.Key{{"bin"}}, OnView: true}, totals.Keys())
		require.Equal(t, key.Counts{Rows: 2, Distinct: 2}, totals.MustCount("bin"))
		require.Equal(t, []string{"1|2", "2|2"}, totals.MustRead())
		require.Empty(t, c.Snapshot("notes", "").Keys().Keys, "its index allows a NULL")
	})
}

func TestScriptedDriver(t *testing.T) {
	server := newScript()
	runSuite(t, server)

	statements := server.Sent()
	for name, test := range map[string]func(*testing.T, *script){
		"session options": appliesOptions, "definitions": givesDefinitions, "blocks": tellsWhoWaits, "secondary": observesSecondary, "azure": observesAzure,
	} {
		server := newScript()
		t.Run(name, func(t *testing.T) { test(t, server) })
		statements = append(statements, server.Sent()...)
	}
	for _, statement := range sourcetest.RequireGolden(t, statements) {
		require.True(t, parses(t, statement), statement)
	}
	for _, wrong := range []string{"SELECT a FROM t LIMIT 1", "SELECT `a` FROM t", "SELEC a FRM t", "SELECT CASE WHEN a THEN 1 FROM t", "SELECT a FROM t WHERE"} {
		require.False(t, parses(t, wrong), "the grammar has to refuse %s", wrong)
	}
}

// parses wants one SELECT, or settings: the grammar skips much of what it does not know.
func parses(t *testing.T, text string) bool {
	script, err := parser.Parse(t.Context(), strings.NewReader(text))
	if err != nil || len(script.Batches) != 1 {
		return false
	}
	statements := script.Batches[0].Statements
	if strings.HasPrefix(text, "SET ") {
		return len(statements) == strings.Count(text, "SET ")
	}
	if len(statements) != 1 {
		return false
	}
	_, selects := statements[0].(*ast.SelectStatement)
	return selects
}

func TestReadsWithoutASnapshot(t *testing.T) {
	server := newScript()
	warnings := func() []source.Warning {
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		require.Equal(t, sourcetest.Rows, stock.MustRead())
		return stock.Warnings()
	}
	server.snapshotState = 0
	require.Equal(t, []source.Warning{{Reason: api.ReasonReadWithoutSnapshot, Message: "scene.stock is read without a snapshot, " +
		"since its database allows none. Rows that are being updated can be missed or read twice until the next run: " +
		"run ALTER DATABASE [shop] SET ALLOW_SNAPSHOT_ISOLATION ON"}}, warnings())
	server.versionsReads = true
	require.Empty(t, warnings())
	server.versionsReads, server.about.readOnly = false, true
	require.Empty(t, warnings(), "a secondary always reads row versions")
}

func TestSnapshotRefusedAtTheRead(t *testing.T) {
	server := newScript()
	server.Relations["stock"].InSnapshot = serverError(mssql.Error{Number: 3952, Message: "Snapshot isolation transaction failed accessing database 'other'."})
	c := sourcetest.NewClient(t, server)
	stock := c.Snapshot("stock", "")
	require.ErrorIs(t, stock.Read(t.Context(), stock.All, func([][]byte) error { return nil }), source.ErrSnapshotRefused)

	stock = c.Snapshot("stock", "")
	require.Equal(t, sourcetest.Rows, stock.MustRead())
	require.Contains(t, stock.Warnings()[0].Message, "linked server")
	require.Empty(t, c.Snapshot("parts", "").Warnings())

	// A range has a new Source each time, which has to be told.
	for moment, want := range map[string]error{"": source.ErrSnapshotRefused, source.NoSnapshot: nil} {
		joined, err := sourcetest.NewClient(t, server).Join(t.Context(), names.Relation{Schema: server.Schema(), Name: "stock"}, "", moment)
		require.NoError(t, err)
		require.ErrorIs(t, joined.Read(t.Context(), stock.All, func([][]byte) error { return nil }), want)
		joined.Close()
	}
}

func TestOutdatedView(t *testing.T) {
	server := newScript()
	server.outdated = "code"
	require.Contains(t, sourcetest.NewClient(t, server).Snapshot("stock", "").Warnings()[0].Message, "EXEC sp_refreshview N'[scene].[stock]'")
}

func TestColumnsThatChangeUnderARead(t *testing.T) {
	server := newScript()
	server.Relations["stock"].Columns[1].Type = typeOf("varchar(10)", 10, 0, 0, "NVARCHAR", "")
	stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
	server.Relations["stock"].Columns[1].Type = typeOf("varchar(20)", 20, 0, 0, "NVARCHAR", "")
	require.ErrorIs(t, stock.Read(t.Context(), stock.All, func([][]byte) error { return nil }), source.ErrStale)
}

func TestErrorsOfAPreCheck(t *testing.T) {
	for _, tc := range []struct {
		number int32
		reason api.Reason
		says   string
	}{
		{207, api.ReasonSourceFailed, source.ErrStale.Error()},
		{1205, api.ReasonSourceFailed, "run again"},
		{3961, api.ReasonSourceFailed, source.ErrStale.Error()},
		{4413, api.ReasonViewBroken, "sp_refreshview"},
		{40197, api.ReasonSourceUnreachable, "lost the connection"},
	} {
		server := newScript()
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		server.Relations["stock"].Refusal = serverError(mssql.Error{Number: tc.number}, mssql.Error{Number: 3621})
		_, err := stock.Count(t.Context(), stock.All[:1])
		sourcetest.RequireFault(t, err, tc.reason, tc.says)
	}
}

func TestQueryThatEndsTheTransaction(t *testing.T) {
	server := newScript()
	server.Relations["parts"].Refusal = serverError(mssql.Error{Number: conversionFailed, Message: "Conversion failed."})
	stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
	sourcetest.RequireRefused(t, stock, "SELECT COUNT(*) FROM scene.parts", "conversion failed, error 245; that ended the snapshot")
	require.Equal(t, "4", stock.MustValue("SELECT COUNT(*) FROM stock"), "the next rule is not at fault")
	require.Equal(t, sourcetest.Rows, stock.MustRead())
}

func TestValuesAsTheDriverGivesThem(t *testing.T) {
	at := time.Date(2025, 3, 30, 2, 30, 0, 0, time.FixedZone("", 7200))
	sourcetest.RunValues(t, newScript().Scripted, []sourcetest.Given{
		{DriverType: "BIT", Driver: true, Text: "1"},
		{DriverType: "DECIMAL", Driver: []byte("1.50"), Text: "1.50"},
		{DriverType: "REAL", Driver: float64(float32(0.1)), Text: "0.1"},
		{DriverType: "FLOAT", Driver: 0.7999999999999999, Text: "0.7999999999999999"},
		{DriverType: "NVARCHAR", Driver: "", Text: ""},
		{DriverType: "DATE", Driver: wall("2025-03-30 00:00:00"), Text: "2025-03-30"},
		{DriverType: "TIME", Driver: wall("0001-01-01 02:30:00.5"), Text: "02:30:00.5"},
		{DriverType: "DATETIME2", Driver: at, Text: "2025-03-30 02:30:00"},
		{DriverType: "DATETIMEOFFSET", Driver: at, Text: "2025-03-30 02:30:00 +02:00"},
		{DriverType: "UNIQUEIDENTIFIER", Driver: []byte{3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}, Text: "00010203-0405-0607-0809-0A0B0C0D0E0F"},
	})
}

func appliesOptions(t *testing.T, server *script) {
	parsed, err := parse(source.Credentials{URL: "Server=db.test;UID=u;datefirst=1;dateFormat=DMY;Current Language=Fran'çais;schema=SCENE"})
	require.NoError(t, err)
	server.options = parsed.session
	relation, err := sourcetest.NewClient(t, server).Resolve(t.Context(), names.Relation{Name: "stock"})
	require.NoError(t, err)
	require.Equal(t, "scene.stock", relation.String())
	require.Equal(t, []string{fixedSettings, "SET LANGUAGE N'Fran''çais'", "SET DATEFORMAT dmy", "SET DATEFIRST 1"}, server.Sent()[:4])

	server.Refusals["SET LANGUAGE N'Fran''çais'"] = serverError(mssql.Error{Number: 2740, Message: "SET LANGUAGE failed because 'Fran'çais' is not a language."})
	err = sourcetest.NewClient(t, server).Connect(t.Context())
	sourcetest.RequireFault(t, err, api.ReasonSecretInvalid, "option language", "2740")
	require.NotContains(t, err.Error(), "çais")
}

func givesDefinitions(t *testing.T, server *script) {
	server.Relations["failing"].Definition, server.Relations["failing"].Reads = "top", []string{"slow", "stock"}
	server.Relations["slow"].Definition, server.Relations["slow"].Reads = "middle", []string{"stock"}
	definitions := func() []string {
		found, err := sourcetest.NewClient(t, server).Snapshot("failing", "").Definitions(t.Context())
		require.NoError(t, err)
		return found
	}
	require.Equal(t, []string{"top", "middle", "SELECT * FROM stock_rows"}, definitions())
	server.Refusals[viewsUnder] = serverError(mssql.Error{Number: 1222})
	require.Equal(t, []string{"top"}, definitions())
	server.hidesDependencies = true
	before := len(server.Sent())
	require.Equal(t, []string{"top"}, definitions())
	require.NotContains(t, server.Sent()[before:], viewsUnder, "each refusal is audited")
	server.Relations["failing"].Definition = ""
	require.Empty(t, definitions())
}
