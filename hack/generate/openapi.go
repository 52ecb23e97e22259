package main

import (
	"errors"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// node is a schema cut down to the lists that a patch merges, and the fields that lead to them.
type node struct {
	Kinds      []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind,omitempty"`
	Ref        string                    `json:"$ref,omitempty"`
	Type       string                    `json:"type,omitempty"`
	Properties map[string]*node          `json:"properties,omitempty"`
	Items      *node                     `json:"items,omitempty"`
	Strategy   string                    `json:"x-kubernetes-patch-strategy,omitempty"`
	MergeKey   string                    `json:"x-kubernetes-patch-merge-key,omitempty"`
}

// nodes are the definitions of an OpenAPI document, by name.
type nodes map[string]*node

// mergeSchema returns the OpenAPI document from which Kustomize learns which lists to merge. Kustomize
// may use it in place of its own, and without the workload kinds a patch would replace a pod's containers.
func mergeSchema(definitions []definition) ([]byte, error) {
	all := nodes{}
	for _, definition := range definitions {
		version := definition.Spec.Versions[0]
		if spec := fromCRD(version.Schema.OpenAPIV3Schema.Properties["spec"]); spec != nil {
			all[definition.Name] = &node{
				Kinds:      []metav1.GroupVersionKind{{Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind}},
				Properties: map[string]*node{"spec": spec},
			}
		}
	}

	builtIn := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(builtIn), appsv1.AddToScheme(builtIn), batchv1.AddToScheme(builtIn)); err != nil {
		return nil, err
	}
	for kind, goType := range builtIn.AllKnownTypes() {
		if _, isObject := reflect.New(goType).Interface().(metav1.Object); isObject && all.fromGo(goType) != nil {
			all[goType.Name()].Kinds = []metav1.GroupVersionKind{metav1.GroupVersionKind(kind)}
		}
	}
	text, err := yaml.Marshal(map[string]nodes{"definitions": all})
	return append([]byte("# Written by make generate. Do not edit.\n"), text...), err
}

// fromCRD returns nil if nothing in the schema merges.
func fromCRD(field schema) *node {
	if len(field.XListMapKeys) == 1 {
		return mergedList(field.XListMapKeys[0], fromCRD(*field.Items.Schema))
	}
	properties := map[string]*node{}
	for name, property := range field.Properties {
		if child := fromCRD(property); child != nil {
			properties[name] = child
		}
	}
	if len(properties) == 0 {
		return nil
	}
	return &node{Properties: properties}
}

// fromGo defines a type of k8s.io/api by its struct tags, and returns a reference to it, or nil if nothing in it merges.
func (all nodes) fromGo(goType reflect.Type) *node {
	if goType.Kind() == reflect.Pointer {
		return all.fromGo(goType.Elem())
	}
	if goType.Kind() != reflect.Struct {
		return nil
	}
	properties := map[string]*node{}
	for _, field := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		promotedFromMetadata := len(field.Index) > 1 && goType.Field(field.Index[0]).Name == "ObjectMeta"
		if name == "" || name == "status" || promotedFromMetadata {
			continue
		}
		if strings.Contains(field.Tag.Get("patchStrategy"), "merge") {
			properties[name] = mergedList(field.Tag.Get("patchMergeKey"), all.fromGo(field.Type.Elem()))
		} else if child := all.fromGo(field.Type); child != nil {
			properties[name] = child
		}
	}
	if len(properties) == 0 {
		return nil
	}
	all[goType.Name()] = &node{Properties: properties}
	return &node{Ref: "#/definitions/" + goType.Name()}
}

func mergedList(key string, items *node) *node {
	return &node{Type: "array", Strategy: "merge", MergeKey: key, Items: items}
}
