package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/viewsync/viewsync/internal/testenv"
)

func TestCRDChanges(t *testing.T) {
	const released = `spec: {scope: Namespaced, names: {kind: K}, versions: [{name: v1, served: true, subresources: {status: {}}, schema: {openAPIV3Schema: {
  required: [mode], x-kubernetes-validations: [{rule: has(self.mode), message: set it}], properties: {
    mode: {type: string, enum: [A, B], description: how}, count: {type: integer, default: 1, minimum: 1, maximum: 9},
    list: {type: array, items: {type: string, pattern: x}}}}}}]}`
	for _, tc := range []struct{ old, new, want string }{
		{"description: how", "description: why", ""},
		{"message: set it", "message: do set it", ""},
		{"[A, B]", "[A, B, C]", ""},
		{"minimum: 1, maximum: 9", "minimum: 0, maximum: 10", ""},
		{", minimum: 1, maximum: 9", "", ""},
		{"required: [mode], ", "", ""},
		{"list:", "extra: {type: object, required: [a]}, list:", ""},
		{"list:", "renamed:", "K v1 .list: removed"},
		{"[A, B]", "[A]", `K v1 .mode: no longer takes "B"`},
		{"[mode]", "[mode, count]", `K v1 : newly requires "count"`},
		{"maximum: 9", "maximum: 8", "K v1 .count: maximum was 9, and is 8"},
		{"minimum: 1", "minimum: 2", "K v1 .count: minimum was 1, and is 2"},
		{"type: array", "type: array, maxItems: 5", "K v1 .list: maxItems was null, and is 5"},
		{"default: 1", "default: 2", "K v1 .count: default was 1, and is 2"},
		{"default: 1, ", "", "K v1 .count: default was 1, and is null"},
		{"type: integer", "type: number", `K v1 .count: type was "integer", and is "number"`},
		{"pattern: x", "pattern: z", `K v1 .list[*]: pattern was "x", and is "z"`},
		{"pattern: x", "pattern: x, enum: [x]", `K v1 .list[*]: enum was null, and is ["x"]`},
		{"has(self.mode)", "has(self.count)", "K v1 : has the new rule has(self.count)"},
		{"served: true", "served: false", "K v1 is no longer served"},
		{"{status: {}}", "{}", "K v1 now has the subresources {}"},
		{"Namespaced", "Cluster", `K: is now Cluster in , named {"kind":"K"}`},
	} {
		require.Contains(t, released, tc.old)
		var before, after definition
		require.NoError(t, yaml.Unmarshal([]byte(released), &before))
		require.NoError(t, yaml.Unmarshal([]byte(strings.Replace(released, tc.old, tc.new, 1)), &after))
		require.Equal(t, tc.want, strings.Join(definitionChanges(before, after), "\n"), "%s to %s", tc.old, tc.new)
	}
}

func TestPackageChanges(t *testing.T) {
	apidiff, err := testenv.Tool(t.Context(), "apidiff")
	require.NoError(t, err)
	source, release := t.TempDir(), t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(source, name)), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(source, name), []byte(text), 0o600))
	}
	write("go.mod", "module example.com/m\n\ngo 1.26\n")
	write("open/open.go", "package open\nfunc Kept() {}\nfunc Gone() {}")
	write("internal/closed/closed.go", "package closed\nfunc Gone() {}")
	require.NoError(t, pinPackages(t.Context(), apidiff, source, release))

	write("open/open.go", "package open\nfunc Kept() {}\nfunc Added() {}")
	write("internal/closed/closed.go", "package closed")
	changes, err := packageChanges(t.Context(), apidiff, release, source)
	require.NoError(t, err)
	require.Equal(t, []string{"open: Gone: removed"}, changes)

	require.NoError(t, os.RemoveAll(filepath.Join(source, "open")))
	_, err = packageChanges(t.Context(), apidiff, release, source)
	require.Error(t, err)
}

func TestAcceptedChanges(t *testing.T) {
	require.NoError(t, judge([]string{"a"}, "# Why.\na\n", "accepted.txt"))
	require.ErrorContains(t, judge([]string{"a", "b"}, "a\n", "accepted.txt"), "add its line and the reason to accepted.txt:\nb")
	require.ErrorContains(t, judge(nil, "a\n", "accepted.txt"), "remove them from accepted.txt:\na")
}
