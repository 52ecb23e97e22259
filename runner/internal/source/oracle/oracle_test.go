package oracle

import (
	"database/sql/driver"
	"testing"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// runSuite is all that holds for the script and for a real server alike.
func runSuite(t *testing.T, server sourcetest.Server) {
	sourcetest.Run(t, server)
	sourcetest.RunTypes(t, server, values)
	t.Run("a type with no text", func(t *testing.T) {
		table := sourcetest.NewClient(t, server).Snapshot("attachments", "")
		sourcetest.RequireFault(t, table.Probe(t.Context(), table.All), api.ReasonInvalidSpec, "bfile", `exclude: ["ATTACHED"]`)
		table.All = table.All[:1]
		require.Empty(t, table.MustRead())
	})
}

func TestScriptedDriver(t *testing.T) {
	server := newScript()
	runSuite(t, server)
	sourcetest.RequireGolden(t, server.Sent())
	requireParses(t, server.Sent())
}

func TestErrorsOfAPreCheck(t *testing.T) {
	for _, tc := range []struct {
		code   int
		reason api.Reason
		says   string
	}{
		{904, api.ReasonSourceFailed, source.ErrStale.Error()},
		{942, api.ReasonRelationNotFound, "no longer granted"},
		{1013, api.ReasonSourceFailed, "run again"},
		{1031, api.ReasonPermissionDenied, `GRANT SELECT ON "SCENE"."STOCK" TO "READER"`},
		{1466, api.ReasonSourceFailed, source.ErrStale.Error()},
		{1555, api.ReasonSourceFailed, "UNDO_RETENTION"},
		{3113, api.ReasonSourceUnreachable, "lost the connection"},
		{4063, api.ReasonViewBroken, "mend the view"},
	} {
		server := newScript()
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		server.Relations["stock"].Refusal = serverError(tc.code, "no")
		_, err := stock.Count(t.Context(), stock.All[:1])
		sourcetest.RequireFault(t, err, tc.reason, tc.says)
	}
}

// The driver fetches only the start of a CLOB that has an IS JSON constraint.
func TestValueThatTheDriverCuts(t *testing.T) {
	server := newScript()
	stock := server.Relations["stock"]
	stock.Columns = []sourcetest.Column{{Name: "DOC", Type: typeOf("CLOB", "", "OCIClobLocator", "")}}
	stock.Rows = [][]driver.Value{{sourcetest.Part{Given: "😀😀", Length: 4}}}
	require.Equal(t, []string{"😀😀"}, sourcetest.NewClient(t, server).Snapshot("stock", "").MustRead())

	stock.Rows = [][]driver.Value{{sourcetest.Part{Given: "😀😀", Length: 5}}}
	view := sourcetest.NewClient(t, server).Snapshot("stock", "")
	sourcetest.RequireFault(t, view.Read(t.Context(), view.All, func([][]byte) error { return nil }), api.ReasonResultCut, `"DOC"`, "LOB FETCH=STREAM")
}

func TestCharacterSetThatLosesBytes(t *testing.T) {
	server := newScript()
	server.characterSet = "US7ASCII"
	require.Contains(t, sourcetest.NewClient(t, server).Snapshot("stock", "").Warnings()[0].Message, "lands as ?")
}

func TestValuesAsTheDriverGivesThem(t *testing.T) {
	// The driver puts a DATE or a TIMESTAMP in the zone of the server's clock.
	at := time.Date(2025, 3, 30, 2, 30, 0, 0, time.FixedZone("", 7200))
	sourcetest.RunValues(t, newScript().Scripted, []sourcetest.Given{
		{DriverType: goora.NUMBER.String(), Driver: "1.5", Text: "1.5"},
		{DriverType: goora.IBFloat.String(), Driver: float32(0.1), Text: "0.1"},
		{DriverType: goora.DATE.String(), Driver: at, Text: "2025-03-30 02:30:00"},
		{DriverType: goora.TimeStampDTY.String(), Driver: at, Text: "2025-03-30 02:30:00"},
		{DriverType: goora.TIMESTAMPTZ.String(), Driver: at, Text: "2025-03-30 02:30:00 +02:00"},
		{DriverType: goora.TimeStampTZ_DTY.String(), Driver: at, Text: "2025-03-30 02:30:00 +02:00"},
		{DriverType: goora.TimeStampeLTZ.String(), Driver: at, Text: "2025-03-30 02:30:00 +02:00"},
		{DriverType: goora.TimeStampLTZ_DTY.String(), Driver: at, Text: "2025-03-30 02:30:00 +02:00"},
	})
}
