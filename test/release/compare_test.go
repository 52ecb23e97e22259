package release_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// varying are the fields that hold prose, a time or a random ID. They have to stay, with the same JSON type.
var varying = []string{"message", "explanation", "durationMillis", "endTime", "time", "contentID"}

// requireKept fails unless a value, as JSON, has all that a fixture has. When pinning, it writes the fixture first.
func (r release) requireKept(t *testing.T, name string, value any) {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	if pinning() {
		r.write(t, name, append(text, '\n'))
	}
	requireNoDifference(t, r.path(name), r.read(t, name), value)
}

func requireNoDifference(t *testing.T, what string, released []byte, today any) {
	t.Helper()
	text, err := json.Marshal(today)
	require.NoError(t, err)
	both := decodeLines[any](t, string(released)+string(text))
	require.NotEmpty(t, both[0], what)
	require.Empty(t, strings.Join(differences("", both[0], both[1]), "\n"), "today's differs from %s", what)
}

// differences lists what decoded JSON has lost or changed since the release. An object may gain fields.
func differences(path string, released, today any) (found []string) {
	if fmt.Sprintf("%T", released) != fmt.Sprintf("%T", today) {
		return []string{fmt.Sprintf("%s: was %v, is %v", path, released, today)}
	}
	switch released := released.(type) {
	case map[string]any:
		fields, _ := today.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(released)) {
			value, present := fields[name]
			switch {
			case !present:
				found = append(found, path+"."+name+": is gone")
			case slices.Contains(varying, name) && fmt.Sprintf("%T", released[name]) == fmt.Sprintf("%T", value):
			default:
				found = append(found, differences(path+"."+name, released[name], value)...)
			}
		}
	case []any:
		items, _ := today.([]any)
		if len(items) != len(released) {
			return []string{fmt.Sprintf("%s: was %v, is %v", path, released, today)}
		}
		for i := range released {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), released[i], items[i])...)
		}
	default:
		if released != today {
			return []string{fmt.Sprintf("%s: was %v, is %v", path, released, today)}
		}
	}
	return found
}

func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value T
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values
		}
		require.NoError(t, err, text)
		values = append(values, value)
	}
}

func TestDifferences(t *testing.T) {
	const released = `{"rows": {"read": 1}, "key": ["id"], "message": "", "events": []}`
	for today, want := range map[string]string{
		`{"rows": {"read": 1, "new": 2}, "key": ["id"], "message": "other words", "events": []}`: "",
		`{"rows": {"read": 2}, "key": ["id"], "message": "", "events": []}`:                      ".rows.read: was 1, is 2",
		`{"rows": {"read": 1}, "key": ["id", "no"], "message": "", "events": []}`:                ".key: was [id], is [id no]",
		`{"rows": {"read": 1}, "key": ["no"], "message": "", "events": []}`:                      ".key[0]: was id, is no",
		`{"rows": {"read": 1}, "key": ["id"], "events": []}`:                                     ".message: is gone",
		`{"rows": {"read": 1}, "key": ["id"], "message": 1, "events": []}`:                       ".message: was , is 1",
		`{"rows": {"read": 1}, "key": ["id"], "message": "", "events": null}`:                    ".events: was [], is <nil>",
	} {
		both := decodeLines[any](t, released+today)
		require.Equal(t, want, strings.Join(differences("", both[0], both[1]), "\n"), today)
	}
}
