package watermark_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

func column(name string, kind landing.Kind) schema.Column {
	of := landing.Type{Kind: kind}
	return schema.Column{SourceColumn: schema.SourceColumn{Name: name, Natural: of}, Target: name, Type: of}
}

func settingsOf(kind landing.Kind, lookback api.Scalar) (*watermark.Settings, error) {
	return watermark.SettingsOf(api.TaskPlan{Mode: api.ModeWatermark, Watermark: api.Watermark{Column: "c", Lookback: lookback}}, schema.Columns{column("c", kind)})
}

func arrayOf(t *testing.T, of arrow.DataType, values string) arrow.Array {
	t.Helper()
	built, _, err := array.FromJSON(memory.DefaultAllocator, of, strings.NewReader("["+values+"]"))
	require.NoError(t, err)
	return built
}

func TestWindow(t *testing.T) {
	literals := axis.TimeLiterals{landing.Date: "%[1]s", landing.Timestamp: "%s %s", landing.Instant: "%s %sZ"}
	at := time.Date(2025, 3, 30, 0, 2, 0, 999_999_000, time.UTC).UnixMicro()
	for _, tc := range []struct {
		kind     landing.Kind
		lookback api.Scalar
		high     int64
		from     string
	}{
		{landing.BigInt, "", 7, "7"},
		{landing.Integer, " 10 ", 7, "-3"},
		{landing.BigInt, "10", math.MinInt64 + 3, "-9223372036854775807"},
		{landing.Timestamp, "", at, "2025-03-29 23:57:00"},
		{landing.Instant, "0s", at, "2025-03-30 00:02:00Z"},
		{landing.Timestamp, "0s", -1, "1969-12-31 23:59:59"},
		{landing.Date, "", at, "2025-03-29"},
		{landing.Date, "0s", at, "2025-03-30"},
		{landing.Timestamp, "48h", time.Time{}.UnixMicro(), "0001-01-01 00:00:00"},
	} {
		settings, err := settingsOf(tc.kind, tc.lookback)
		require.NoError(t, err)
		require.Equal(t, "(c >= "+tc.from+" OR c IS NULL)", settings.Window(&watermark.Mark{High: tc.high}).Condition("c", literals))
	}
	require.EqualValues(t, 1, axis.Below(arrayOf(t, arrow.PrimitiveTypes.Int32, "4, 5, 6, null"), 5))
}

func TestBadSettings(t *testing.T) {
	for _, tc := range []struct {
		kind     landing.Kind
		lookback api.Scalar
		says     string
	}{
		{landing.Double, "", "lands as double"},
		{landing.Text, "", "lands as text"},
		{landing.BigInt, "5m", "write a whole number"},
		{landing.BigInt, "-1", "write a whole number"},
		{landing.Date, "2d", "days are not a unit"},
		{landing.Instant, "-5m", "write a length of time"},
	} {
		_, err := settingsOf(tc.kind, tc.lookback)
		require.ErrorContains(t, err, tc.says)
	}
}

func TestSpanRoundsDecimalsDown(t *testing.T) {
	for text, want := range map[string]int64{
		"7": 7, "7.99": 7, "-7": -7, "-7.01": -8, "-0.01": -1, "9223372036854775806.5": math.MaxInt64 - 1,
		"9223372036854775808": math.MaxInt64, "18446744073709551617": math.MaxInt64, "-9223372036854775808.5": math.MinInt64,
	} {
		span := axis.NewSpan()
		span.Add(arrayOf(t, &arrow.Decimal128Type{Precision: 38, Scale: 2}, `"`+text+`", null`))
		require.Equal(t, []any{want, want, true}, []any{span.Low, span.High, span.HasNull}, text)
	}
}

func TestGaugePassesOverTheFuture(t *testing.T) {
	settings, err := settingsOf(landing.Date, "")
	require.NoError(t, err)
	today := time.Date(2025, 3, 30, 0, 0, 0, 0, time.UTC)
	span := settings.Gauge(today.Add(time.Hour))
	span.Add(arrayOf(t, arrow.FixedWidthTypes.Date32, `"9999-12-31", null`))
	require.True(t, span.Empty())
	span.Add(arrayOf(t, arrow.FixedWidthTypes.Date32, `"2025-03-30", "2025-03-31"`))
	require.Equal(t, today.UnixMicro(), span.High)
}

func TestEvidenceAfterAMerge(t *testing.T) {
	before := watermark.Evidence{Marks: map[string]int64{"c": 10}, Runs: 2}
	for _, tc := range []struct {
		values  string
		deleted int64
		want    watermark.Evidence
	}{
		{"", 0, before},
		{"12, 11", 0, watermark.Evidence{Marks: map[string]int64{"c": 12}, Runs: 3}},
		{"12, 10", 0, watermark.Evidence{}},
		{"12, null", 0, watermark.Evidence{}},
		{"12", 1, watermark.Evidence{}},
	} {
		values := arrayOf(t, arrow.PrimitiveTypes.Int64, tc.values)
		tracker, rows := before.NewTracker(schema.Columns{column("c", landing.BigInt)}), int64(values.Len())
		tracker.See(array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "c", Type: values.DataType()}}, nil), []arrow.Array{values}, rows))
		require.Equal(t, tc.want, tracker.AfterMerge(rows+tc.deleted, tc.deleted), tc.values)
	}
}

func TestCandidatesByRank(t *testing.T) {
	columns := schema.Columns{
		column("changed_by", landing.Text), column("id", landing.BigInt), column("born_on", landing.Date), column("created_at", landing.Timestamp),
		column("version", landing.Integer), column("ModifiedOn", landing.Date), column("updated_at", landing.Instant),
	}
	evidence := watermark.Initial(columns)
	evidence.Runs = watermark.EnoughRuns - 1
	require.Empty(t, evidence.Candidate(columns))
	evidence.Runs++
	for _, want := range []string{"updated_at", "ModifiedOn", "version", "created_at", "born_on", "id", ""} {
		require.Equal(t, want, evidence.Candidate(columns))
		delete(evidence.Marks, want)
	}
}
