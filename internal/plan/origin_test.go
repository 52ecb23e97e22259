package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOriginValue(t *testing.T) {
	for union, want := range map[string]string{
		"originColumn: o": " ",
		"originColumn: o, originValue: '{pipeline}/{name}'":    "a/orders b/orders",
		"originColumn: o, originValue: '{ Schema }.{name}'":    "eu.orders us.orders",
		"originColumn: o, originValue: 'of {labels.tenant}'":   "of {name} of 7",
		"originValue: '{name}'":                                "model m: originValue needs a column to be in: set originColumn",
		"originColumn: o, originValue: '{labels.empty}'":       `model m: for upstream a/orders, originValue "{labels.empty}" comes to nothing`,
		"originColumn: o, originValue: '{name}{labels.empty}'": "model m: for upstream b/orders, originValue \"{name}{labels.empty}\" has the placeholder {labels.empty}",
		"originColumn: o, originValue: '{{name}}'":             `model m: for upstream a/orders, originValue "{{name}}" has a brace too many`,
	} {
		model := taskIn(t, graphOf(t, specs{
			"a": "views: [{name: orders, schema: eu, labels: {tenant: '{name}', empty: ''}}]",
			"b": "views: [{name: orders, schema: us, labels: {tenant: '7'}}]",
			"c": "models: [{name: m, union: {from: ['orders*'], " + union + "}}]",
		}), "c-m")
		if model.Problem != nil {
			require.True(t, strings.HasPrefix(want, "model m") && strings.HasPrefix(model.Problem.Message, want), "%s: %s", union, model.Problem.Message)
			continue
		}
		upstreams := model.Plan.Model.Upstreams
		require.Equal(t, want, upstreams[0].Origin+" "+upstreams[1].Origin, union)
	}
}
