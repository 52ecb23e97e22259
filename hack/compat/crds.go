package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is a node of an OpenAPI schema. It is kept untyped, so that a keyword which has no rule here cannot change unseen.
type schema = map[string]any

type definition struct {
	Spec struct {
		Group, Scope string
		Names        schema
		Versions     []version
	}
}

type version struct {
	Name         string
	Served       bool
	Subresources schema
	Schema       struct{ OpenAPIV3Schema schema }
}

func readDefinition(path string) (crd definition, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return crd, err
	}
	return crd, yaml.Unmarshal(text, &crd)
}

func crdChanges(releasedDir, todayDir string) (changes []string, err error) {
	files, err := os.ReadDir(releasedDir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		released, err := readDefinition(filepath.Join(releasedDir, file.Name()))
		if err != nil {
			return nil, err
		}
		today, err := readDefinition(filepath.Join(todayDir, file.Name()))
		if err != nil {
			return nil, err
		}
		changes = append(changes, definitionChanges(released, today)...)
	}
	return changes, nil
}

func definitionChanges(released, today definition) (changes []string) {
	kind := fmt.Sprint(released.Spec.Names["kind"])
	if released.Spec.Group != today.Spec.Group || released.Spec.Scope != today.Spec.Scope || !reflect.DeepEqual(released.Spec.Names, today.Spec.Names) {
		changes = append(changes, fmt.Sprintf("%s: is now %s in %s, named %s", kind, today.Spec.Scope, today.Spec.Group, show(today.Spec.Names)))
	}
	for _, old := range released.Spec.Versions {
		path := kind + " " + old.Name + " "
		i := slices.IndexFunc(today.Spec.Versions, func(v version) bool { return v.Name == old.Name && v.Served })
		if i < 0 {
			changes = append(changes, path+"is no longer served")
			continue
		}
		if !reflect.DeepEqual(old.Subresources, today.Spec.Versions[i].Subresources) {
			changes = append(changes, path+"now has the subresources "+show(today.Spec.Versions[i].Subresources))
		}
		changes = append(changes, schemaChanges(path, old.Schema.OpenAPIV3Schema, today.Spec.Versions[i].Schema.OpenAPIV3Schema)...)
	}
	return changes
}

// schemaChanges lists each way in which today's schema could refuse, prune or alter what the released one took.
func schemaChanges(path string, released, today schema) (changes []string) {
	keywords := slices.Concat(slices.Collect(maps.Keys(released)), slices.Collect(maps.Keys(today)))
	slices.Sort(keywords)
	for _, keyword := range slices.Compact(keywords) {
		was, is := released[keyword], today[keyword]
		oldChild, wasSchema := was.(schema)
		newChild, isSchema := is.(schema)
		switch {
		case keyword == "properties":
			changes = append(changes, fieldChanges(path, oldChild, newChild)...)
		case (keyword == "items" || keyword == "additionalProperties") && wasSchema && isSchema:
			changes = append(changes, schemaChanges(path+"[*]", oldChild, newChild)...)
		case !reflect.DeepEqual(was, is):
			for _, change := range keywordChanges(keyword, was, is) {
				changes = append(changes, path+": "+change)
			}
		}
	}
	return changes
}

func fieldChanges(path string, released, today schema) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(released)) {
		oldField, _ := released[name].(schema)
		if newField, kept := today[name].(schema); kept {
			changes = append(changes, schemaChanges(path+"."+name, oldField, newField)...)
		} else {
			changes = append(changes, path+"."+name+": removed")
		}
	}
	return changes
}

// keywordChanges judges a keyword whose value differs. Nil stands for one that is absent.
func keywordChanges(keyword string, was, is any) []string {
	oldBound, wasBounded := was.(float64)
	newBound, isBounded := is.(float64)
	switch {
	case keyword == "description":
		return nil
	case keyword == "required":
		return prefixed("newly requires ", without(texts(is), texts(was)))
	case keyword == "x-kubernetes-validations": // No program can say whether another rule is looser.
		return prefixed("has the new rule ", without(rules(is), rules(was)))
	case keyword == "enum" && was != nil && is != nil:
		return prefixed("no longer takes ", without(texts(was), texts(is)))
	case is == nil && (wasBounded && keyword != "default" || keyword == "enum" || keyword == "pattern"):
		return nil
	case wasBounded && isBounded && strings.HasPrefix(keyword, "max") && newBound > oldBound:
		return nil
	case wasBounded && isBounded && strings.HasPrefix(keyword, "min") && newBound < oldBound:
		return nil
	}
	return []string{fmt.Sprintf("%s was %s, and is %s", keyword, show(was), show(is))}
}

func show(value any) string {
	text, _ := json.Marshal(value) //nolint:errchkjson // It was decoded from JSON.
	return string(text)
}

func texts(list any) (all []string) {
	items, _ := list.([]any)
	for _, item := range items {
		all = append(all, show(item))
	}
	return all
}

// rules returns the CEL of some validations, each on one line and without its message.
func rules(validations any) (all []string) {
	items, _ := validations.([]any)
	for _, item := range items {
		validation, _ := item.(schema)
		rule := strings.Join(strings.Fields(fmt.Sprint(validation["rule"])), " ")
		if validation["optionalOldSelf"] == true {
			rule += ", with optionalOldSelf"
		}
		all = append(all, rule)
	}
	return all
}

func prefixed(prefix string, items []string) (all []string) {
	for _, item := range items {
		all = append(all, prefix+item)
	}
	return all
}
