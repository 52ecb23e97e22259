package warehousetest

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// typeCases have three distinct values of each type, its ends among them.
var typeCases = []struct {
	column schema.Column
	values [3]string
}{
	{column("small", landing.SmallInt), [3]string{"-32768", "32767", "0"}},
	{column("whole", landing.Integer), [3]string{"-2147483648", "2147483647", "0"}},
	{column("big", landing.BigInt), [3]string{"-9223372036854775808", "9223372036854775807", "0"}},
	{column("single", landing.Real), [3]string{"-3.4028235e38", "0.1", "NaN"}},
	{column("double", landing.Double), [3]string{"1.7976931348623157e308", "0.30000000000000004", "-Inf"}},
	{typedColumn("money", landing.DecimalOf(5, 1)), [3]string{"-9999.9", "0.1", "0"}},
	{typedColumn("wide", landing.DecimalOf(38, 0)), [3]string{strings.Repeat("9", 38), "-" + strings.Repeat("9", 38), "10000"}},
	{typedColumn("fine", landing.DecimalOf(38, 18)), [3]string{"99999999999999999999.999999999999999999", "-0.000000000000000001", "1"}},
	{column(`Odd "name" %s?`, landing.Text), [3]string{"", "it's \"é\" \\N\t😀\n ", `\N`}},
	{column("document", landing.JSON), [3]string{`{"a":[1,"é\"",null]}`, `"text"`, "null"}},
	{column("bytes", landing.Binary), [3]string{"", "00ff80", "00"}},
	{column("current_date", landing.Date), [3]string{"0001-01-01", "9999-12-31", "1969-12-31"}},
	{column("clock", landing.Time), [3]string{"00:00:00", "23:59:59.999999", "12:00:00.000001"}},
	{column("wall", landing.Timestamp), [3]string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.5"}},
	{column("instant", landing.Instant), [3]string{"0001-01-01 00:00:00+00", "9999-12-31 23:59:59.999999+00", "2024-03-31 02:30:00.000001+02"}},
	{column("select", landing.Boolean), [3]string{"true", "false", null}},
}

// everyType returns the typeCases as three rows.
func everyType() (data table) {
	var rows [3][]string
	for _, each := range typeCases {
		data.columns = append(data.columns, each.column)
		for i, text := range each.values {
			rows[i] = append(rows[i], text)
		}
	}
	for _, row := range rows {
		data.rows = append(data.rows, strings.Join(row, separator))
	}
	return data
}

func (s suite) types() {
	data := everyType()
	data.rows = append(data.rows, null+strings.Repeat(separator+null, len(data.columns)-1))
	requireValues := func(generation int64) {
		s.requireHashes(generation, data)
		require.ElementsMatch(s, s.canonicalRows(data.columns, data.rows), s.canonicalRows(data.columns, s.read(data.columns.Names()...)))
	}
	s.load(1, data)
	requireValues(1)
	s.load(2, data)
	requireValues(2)
	s.load(3, table{columns: data.columns})
	require.NoError(s, s.commit(s.merging(4, data, table{})))
	requireValues(4)
}

func (s suite) canonicalRows(columns schema.Columns, rows []string) (all [][]string) {
	s.Helper()
	for _, row := range rows {
		cells := strings.Split(row, separator)
		for i, text := range cells {
			if text != null {
				cells[i] = s.canonical(columns[i].Type.Kind, text)
			}
		}
		all = append(all, cells)
	}
	return all
}

// canonical gives one text for a value, which each warehouse prints in its own way.
func (s suite) canonical(kind landing.Kind, text string) string {
	s.Helper()
	switch kind {
	case landing.Text:
		return text
	case landing.Boolean:
		truth, err := strconv.ParseBool(text)
		require.NoError(s, err)
		return strconv.FormatBool(truth)
	case landing.Real, landing.Double:
		bits := map[landing.Kind]int{landing.Real: 32, landing.Double: 64}[kind]
		number, err := strconv.ParseFloat(text, bits)
		require.NoError(s, err)
		return strconv.FormatFloat(number, 'g', -1, bits)
	case landing.JSON:
		var document any
		require.NoError(s, json.Unmarshal([]byte(text), &document))
		compact, err := json.Marshal(document)
		require.NoError(s, err)
		return string(compact)
	case landing.Binary:
		return strings.ToLower(strings.ReplaceAll(text, `\x`, ""))
	case landing.Date, landing.Time, landing.Timestamp, landing.Instant:
		at, err := time.Parse(timeLayouts[kind], text)
		require.NoError(s, err)
		return at.UTC().Format(time.RFC3339Nano)
	default:
		number, ok := new(big.Rat).SetString(text)
		require.True(s, ok, "%q is no number", text)
		return number.RatString()
	}
}
