package release_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/viewsync/viewsync/internal/testenv"
)

// TestHelmValues renders the chart with its defaults, and with every value of the release set to something else.
func TestHelmValues(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		r.requireKept(t, "chart.json", map[string]any{"defaults": render(t), "values": render(t, "--values", r.path("values.yaml"))})
	})
}

// render returns the chart's objects, less the contents that no value decides.
func render(t *testing.T, args ...string) map[string]any {
	helm, err := testenv.Tool(t.Context(), "helm")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), helm, append([]string{"template", "viewsync", *chartDir, "--namespace=operators", "--kube-version=1.31.0"}, args...)...)
	command.Env = []string{"HOME=" + t.TempDir()} // No cluster is asked.
	manifests, err := command.CombinedOutput()
	require.NoError(t, err, string(manifests))

	objects := map[string]any{}
	for document := range strings.SplitSeq("\n"+string(manifests), "\n---\n") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object.Object), document)
		if object.Object == nil {
			continue
		}
		delete(object.Object, "rules")
		delete(object.Object, "data")
		if kind := object.GetKind(); kind == "CustomResourceDefinition" || kind == "PrometheusRule" {
			delete(object.Object, "spec")
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "controller-gen.kubebuilder.io/version")
		}
		objects[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
	return objects
}
