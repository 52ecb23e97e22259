package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
)

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// fill puts values in the place of each {name} in the text of a field. A value is only ever text, whatever braces it holds.
func fill(field, text string, values map[string]string) (filled string, err error) {
	if strings.ContainsAny(placeholder.ReplaceAllString(text, ""), "{}") {
		return "", fmt.Errorf("%s %q has a brace too many or too few: write a placeholder as in {name}", field, text)
	}
	known := slices.Sorted(maps.Keys(values))
	filled = placeholder.ReplaceAllStringFunc(text, func(braced string) string {
		if found := names.Match(braced[1:len(braced)-1], known); found != nil {
			return values[known[found[0]]]
		}
		err = cmp.Or(err, fmt.Errorf("%s %q has the placeholder %s, which stands for nothing: use {%s}", field, text, braced, strings.Join(known, "} or {")))
		return ""
	})
	return filled, err
}
