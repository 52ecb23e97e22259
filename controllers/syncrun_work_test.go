package controllers

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func TestACacheThatLagsIsNotTrusted(t *testing.T) {
	ended := func(task string) []api.SyncRun {
		return []api.SyncRun{{Status: api.SyncRunStatus{
			CompletionTime: new(metav1.NowMicro()), Tasks: []api.PinnedTask{{Name: task, UID: types.UID(task)}}, Results: []api.TaskResult{{Task: task}},
		}}}
	}
	for name, tc := range map[string]struct {
		edit func(*api.Pipeline)
		runs []api.SyncRun
		want bool
	}{
		"nothing is new":        {func(*api.Pipeline) {}, nil, true},
		"an entry was edited":   {func(p *api.Pipeline) { p.Spec.Views[1].Where = "false" }, nil, false},
		"an entry was replaced": {func(p *api.Pipeline) { p.Spec.Views[1].Name = "c" }, nil, false},
		"an entry was removed":  {func(p *api.Pipeline) { p.Spec.Views, p.Status.Tasks = p.Spec.Views[:1], 1 }, nil, false},
		"a relation was found":  {func(p *api.Pipeline) { p.Status.Discovery.Relations = []api.ListedRelation{{Name: "s.c"}} }, nil, false},
		"its task has a result": {func(*api.Pipeline) {}, ended("p-a"), false},
		"another task has one":  {func(*api.Pipeline) {}, ended("p-b"), true},
	} {
		t.Run(name, func(t *testing.T) {
			pipeline := &api.Pipeline{Spec: api.PipelineSpec{Views: []api.Entry{{Name: "a"}, {Name: "b"}}}, Status: api.PipelineStatus{Tasks: 2}}
			pipeline.Name = "p"
			cached := plan.ViewTasks(pipeline)
			for i := range cached {
				cached[i].UID = types.UID(cached[i].Name)
			}
			tc.edit(pipeline)
			require.Equal(t, tc.want, caughtUp(pipeline, cached, &api.SyncRun{Spec: api.SyncRunSpec{Tasks: []string{"p-a"}}}, tc.runs))
		})
	}
}
