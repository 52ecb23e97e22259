package value

import (
	"bytes"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// These count bytes as the source sends them. A value may grow sixfold as it is decoded, and has to stay within Arrow's 32-bit offsets.
const (
	maxValueBytes = 256 << 20
	maxRowBytes   = 512 << 20
)

// refuseIfTooLarge comes before any of a row is copied.
func (b *Batcher) refuseIfTooLarge(row [][]byte, size int) error {
	largest := 0
	for i, raw := range row {
		if len(raw) > len(row[largest]) {
			largest = i
		}
	}
	name := b.writers[largest].column.Name
	switch {
	case len(row[largest]) > maxValueBytes:
		return fault.New(api.ReasonValueRejected, "column %q holds a value of %d bytes, and viewsync takes %d MiB: shorten it in the view, or exclude it",
			name, len(row[largest]), maxValueBytes>>20)
	case size > maxRowBytes:
		return fault.New(api.ReasonValueRejected, "a row has %d bytes, and viewsync takes %d MiB: shorten its largest value, of column %q, in the view, or exclude it",
			size, maxRowBytes>>20, name)
	}
	return nil
}

// Limits are where a warehouse holds less than a source can. Zero is no limit.
type Limits struct {
	TextBytes, BinaryBytes int
	// ParsesJSON says that JSON is stored parsed: a repeated key keeps only its last
	// value, and a number with an exponent or over 38 digits becomes a double.
	ParsesJSON bool
	// RefusesNUL says that text cannot hold the character U+0000.
	RefusesNUL bool
}

// changesWhenParsed reports whether valid JSON would lose something in a warehouse that ParsesJSON.
func changesWhenParsed(json []byte) bool {
	var keys []map[string]bool // For each open object.
	var lastString []byte
	for i := 0; i < len(json); i++ {
		switch start := i; json[i] {
		case '{':
			keys = append(keys, map[string]bool{})
		case '}':
			keys = keys[:max(len(keys)-1, 0)]
		case '"':
			for i++; i < len(json) && json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
			lastString = json[start:min(i, len(json))]
		case ':':
			if len(keys) == 0 || keys[len(keys)-1][string(lastString)] {
				return true
			}
			keys[len(keys)-1][string(lastString)] = true
		case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
			for i+1 < len(json) && strings.IndexByte("0123456789.eE+-", json[i+1]) >= 0 {
				i++
			}
			if !survivesParsing(json[start : i+1]) {
				return true
			}
		}
	}
	return false
}

func survivesParsing(number []byte) bool {
	if !bytes.ContainsAny(number, "eE") && len(number)-bytes.Count(number, []byte(".")) <= landing.MaxPrecision {
		return true
	}
	significant := func(text string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "0")
	}
	double, err := strconv.ParseFloat(string(number), 64)
	return err == nil && significant(strconv.FormatFloat(double, 'e', -1, 64)) == significant(string(number))
}
