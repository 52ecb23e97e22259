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
	existing = slices.DeleteFunc(slices.Clone(existing), func(task api.ViewTask) bool { return taken[task.Name] })
	entries := discoveredEntries(pipeline, named, existing)
	nameOf := keptNames(entries, existing)
	for _, name := range nameOf {
		taken[name] = true
	}

	var known, unknown []api.Entry
	for _, entry := range entries {
		if nameOf[entry.Name] != "" {
			known = append(known, entry)
		} else {
			unknown = append(unknown, entry)
		}
	}
	for _, entry := range slices.Concat(known, unknown) {
		target := targetOf(pipeline, entry)
		if rival, ok := writers[folded(target)]; ok {
			conflicts = append(conflicts, problemf(api.ReasonTargetConflict, "discover matches %s, which is not synced, since %s has the target %s too: "+
				`give its pattern a target that tells them apart, such as "{schema}_{name}", give it an entry with a target of its own, or add it to except`,
				entry.Name, rival, target))
			continue
		}
		name := nameOf[entry.Name]
		if name == "" {
			name = names.Resource(pipeline.Name + "-" + string(entry.Schema) + "-" + target.Table)
			if taken[name] {
				name = names.UniqueResource(name, "discover", entry.Name)
			}
		}
		taken[name], writers[folded(target)] = true, entry.Name
		tasks = append(tasks, viewTask(pipeline, name, entry))
	}
	return tasks, conflicts
}

// discoveredEntries leaves the existing tasks as they are, and adds none, while discover cannot be read.
func discoveredEntries(pipeline *api.Pipeline, named, existing []api.ViewTask) (entries []api.Entry) {
	selector, err := NewSelector(pipeline.Spec.Discover)
	for _, listed := range unclaimed(pipeline.Status.Discovery.Relations, named) {
		if err == nil {
			entries = append(entries, selector.entryFor(listed, pipeline.Spec.Destination.Naming))
		} else if i := slices.IndexFunc(existing, func(task api.ViewTask) bool { return task.Spec.Name == listed.Name }); i >= 0 {
			entries = append(entries, existing[i].Spec.Entry)
		}
	}
	return entries
}

// keptNames has, by relation, the names of the existing tasks that no other relation may take. A task whose table has changed keeps none.
func keptNames(entries []api.Entry, existing []api.ViewTask) map[string]string {
	wanted, nameOf := map[string]api.Entry{}, map[string]string{}
	for _, entry := range entries {
		wanted[entry.Name] = entry
	}
	for _, task := range existing {
		if entry := wanted[task.Spec.Name]; task.Spec.Target == entry.Target && task.Spec.Schema == entry.Schema {
			nameOf[task.Spec.Name] = task.Name
		}
	}
	return nameOf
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
