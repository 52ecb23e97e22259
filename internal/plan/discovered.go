package plan

import (
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
)

// Discovered returns a ViewTask for each relation in a Pipeline's status that none of the named tasks has.
// One whose target is taken gets none. Those with a task among the existing ones come first, and keep its name.
func Discovered(pipeline *api.Pipeline, named, existing []api.ViewTask) (tasks []api.ViewTask, conflicts []*Problem) {
	taken, writers := map[string]bool{names.Resource(pipeline.Name): true}, map[api.TableName]string{}
	for _, task := range named {
		taken[task.Name] = true
		if KindOf(&task) != KindReference {
			writers[folded(targetOf(pipeline, task.Spec.Entry))] = task.Spec.Name
		}
	}
	nameOf := map[string]string{}
	for _, task := range existing {
		if !taken[task.Name] && task.Spec.Target == "" {
			nameOf[task.Spec.Name] = task.Name
		}
	}
	for _, name := range nameOf {
		taken[name] = true
	}

	var known, unknown []string
	for _, listed := range unclaimed(pipeline.Status.Discovery.Relations, named) {
		if nameOf[listed.Name] != "" {
			known = append(known, listed.Name)
		} else {
			unknown = append(unknown, listed.Name)
		}
	}
	for _, relation := range slices.Concat(known, unknown) {
		entry := api.Entry{Name: relation}
		target := targetOf(pipeline, entry)
		if rival, ok := writers[folded(target)]; ok {
			conflicts = append(conflicts, problemf(api.ReasonTargetConflict, "discover matches %s, which is not synced, since %s has the target %s too: "+
				"give the newer one an entry with a target of its own, or add it to except", relation, rival, target))
			continue
		}
		name := nameOf[relation]
		if name == "" {
			name = names.Resource(pipeline.Name + "-" + target.Table)
			if taken[name] {
				name = names.UniqueResource(name, "discover", relation)
			}
		}
		taken[name], writers[folded(target)] = true, relation
		tasks = append(tasks, viewTask(pipeline, name, entry))
	}
	return tasks, conflicts
}

// unclaimed reads names as the source will: an exact match wins, and else letter case is ignored.
func unclaimed(relations []api.ListedRelation, named []api.ViewTask) []api.ListedRelation {
	exact, alike := map[names.Relation][]string{}, map[names.Relation][]string{}
	for _, listed := range relations {
		relation, _ := names.ParseRelation(listed.Name)
		spellings := []names.Relation{relation}
		if listed.Unqualified {
			spellings = append(spellings, names.Relation{Name: relation.Name})
		}
		for _, spelling := range spellings {
			exact[spelling], alike[spelling.Folded()] = []string{listed.Name}, append(alike[spelling.Folded()], listed.Name)
		}
	}
	claimed := map[string]bool{}
	for _, task := range named {
		if KindOf(&task) != KindSync {
			continue
		}
		typed, _ := names.ParseRelation(task.Spec.Name) // Resolve reports the error.
		meant := exact[typed]
		if meant == nil {
			meant = alike[typed.Folded()]
		}
		for _, name := range meant {
			claimed[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(relations), func(listed api.ListedRelation) bool { return claimed[listed.Name] })
}
