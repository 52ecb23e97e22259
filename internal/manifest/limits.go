package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// The limits of one file. They are well above what a cluster stores of a Pipeline, and bound the time and memory that reading takes.
const (
	maxBytes   = 16 << 20
	maxEntries = 300_000
	maxDepth   = 200
)

// maxProblems is how many are reported, and maxProblemBytes how much of each.
const (
	maxProblems     = 100
	maxProblemBytes = 2000
)

var (
	errTooLong        = fmt.Errorf("it is longer than %d MiB: check that it is a manifest, and split it into several files", maxBytes>>20)
	errTooManyEntries = fmt.Errorf("it has more than %d keys, list items and commas: split it into several files", maxEntries)
	errExpands        = fmt.Errorf("with its aliases written out, it has more than %d keys and list items, or %d MiB: "+
		"move what entries share to defaults, or split it into several files", maxEntries, maxBytes>>20)
	errTooDeep = errors.New("it is nested too deeply, or an alias is inside its own anchor")
)

func readWithinLimit(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if len(content) > maxBytes {
		return nil, errTooLong
	}
	return content, err
}

// countEntries counts the marks that can start a key or an item, in text too. It has to come
// before parsing, which takes a hundred times the size of a file that has little else.
func countEntries(text []byte) (count int) {
	for i, b := range text {
		beforeSpace := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80 // YAML has line breaks outside ASCII.
		if strings.IndexByte(",[{", b) >= 0 || beforeSpace && strings.IndexByte("-?:", b) >= 0 {
			count++
		}
	}
	return count
}
