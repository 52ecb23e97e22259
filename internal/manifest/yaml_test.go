package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestYAMLIsReadAsKubectlReadsIt(t *testing.T) {
	for _, value := range []string{
		"[y, N, yes, Off, true, 'no', \"on\", yEs, ~, null, '', !!str yes, !!bool yes]",
		"[1, -1, +1, 1.0, 1.5, 1e3, 1e30, 0x1F, 0o17, 017, 08, 1_000, 0b11, 9223372036854775808, 1:30, .5, !!float 1, !!str 1, 1e1.5]",
		"[2026-01-02, 2026-01-02T03:04:05Z, 2026-1-2 3:4:5, !!binary aGk=, !own text, <<]",
		"{1: a, 1.5: b, true: c, no: d, 'yes': e, '<<': f}",
		"[&a {x: 1, z: 1}, &b {x: 2, w: 2}, {<<: *a, x: 3}, {x: 3, <<: *a}, {<<: [*a, *b]}, {<<: {k: v}}, &c key, {*c : 1}, [], {}]",
		">\n  folded\n  text\n\n    indented\n  more\n", "|+\n  kept\n\n", "|-\n  no\n", "plain\n  goes on", "",
	} {
		text := "value: " + value
		converted, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err, value)
		var want any
		require.NoError(t, json.Unmarshal(converted, &want))
		documents, err := readYAML([]byte(text))
		require.NoError(t, err, value)
		require.Equal(t, want, documents[0].value, value)
	}
	for _, text := range []string{"a: .inf", "~: 1", "[a]: 1", "<<: 1", "a: !!int x", "a: &a 1\n---\nb: *a"} {
		_, err := readYAML([]byte(text))
		require.ErrorContains(t, err, "yaml: line ", text)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: p}, spec: {source: {secretRef: {name: s}}, " +
		"destination: {schema: s, duckdb: {path: p}}, views: [&v {name: v, maxAge: 1h, resources: {limits: {memory: 1Gi}}, audits: [{minRows: 1}]}], " +
		"models: [{name: m, select: {from: v, where: [{column: a, in: [1, x]}]}}]}}")
	f.Add(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "data": {"a": "\ud83d\ude00"}}]}`)
	f.Add("---\n- a: !!binary aGk=\n  <<: {b: 1}\n...\n")
	schemas := map[string]*crdSchema{}
	f.Fuzz(func(t *testing.T, text string) {
		set := &Set{secrets: map[identity]map[string][]byte{}, seen: map[identity]occurrence{}, schemas: schemas}
		set.addFile(t.Context(), "-", strings.NewReader(text))
		for _, problem := range set.problems {
			require.Regexp(t, `^stdin\b`, problem.Error())
		}
	})
}
