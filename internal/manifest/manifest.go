// Package manifest reads Pipelines, ViewTasks and Secrets from files, as an API server would take them.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
)

// Set is what some files hold. Other kinds are skipped.
type Set struct {
	Pipelines []api.Pipeline
	ViewTasks []api.ViewTask

	secrets map[identity]map[string][]byte
	seen    map[identity]occurrence
	schemas map[string]*crdSchema
}

type identity struct{ kind, namespace, name string }

type occurrence struct {
	place  string
	object map[string]any
}

// Load reads files, the manifests directly inside folders, and stdin for "-".
func Load(ctx context.Context, paths []string, stdin io.Reader) (*Set, error) {
	set := &Set{secrets: map[identity]map[string][]byte{}, seen: map[identity]occurrence{}, schemas: map[string]*crdSchema{}}
	var problems []error
	for _, path := range expand(paths) {
		problems = append(problems, set.addFile(ctx, path, stdin))
	}
	return set, errors.Join(problems...)
}

// Secret returns the data of a Secret. One that names no namespace serves any, as with kubectl -n.
func (s *Set) Secret(namespace, name string) (data map[string][]byte, ok bool) {
	if data, ok = s.secrets[identity{"Secret", namespace, name}]; !ok {
		data, ok = s.secrets[identity{"Secret", "", name}]
	}
	return data, ok
}

func expand(paths []string) []string {
	var files []string
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil { // No folder. If it is no file either, reading it says so.
			files = append(files, path)
		}
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

func (s *Set) addFile(ctx context.Context, path string, stdin io.Reader) (err error) {
	var content []byte
	if path == "-" {
		path = "stdin"
		content, err = io.ReadAll(stdin)
	} else {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return fmt.Errorf("%w: check the path after -f", err)
	}
	documents, err := splitDocuments(content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var problems []error
	for _, document := range documents {
		var value any
		if err := json.Unmarshal(document.json, &value); err != nil {
			return fmt.Errorf("%s:%d: %w", path, document.line, err)
		}
		problems = append(problems, s.add(ctx, fmt.Sprintf("%s:%d", path, document.line), value))
	}
	return errors.Join(problems...)
}

func (s *Set) add(ctx context.Context, place string, value any) error {
	if value == nil {
		return nil
	}
	items, isList := value.([]any)
	fields, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if strings.HasSuffix(object.GetKind(), "List") {
		items, _ = fields["items"].([]any)
		isList = true
	}
	if isList {
		var problems []error
		for _, item := range items {
			problems = append(problems, s.add(ctx, place, item))
		}
		return errors.Join(problems...)
	}
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return fmt.Errorf("%s: this is no Kubernetes manifest: start it with apiVersion and kind", place)
	}
	if err := s.addObject(ctx, place, object); err != nil {
		prefix := fmt.Sprintf("%s: %s %q: ", place, object.GetKind(), object.GetName())
		return errors.New(prefix + strings.ReplaceAll(err.Error(), "\n", "\n"+prefix))
	}
	return nil
}

func (s *Set) addObject(ctx context.Context, place string, object *unstructured.Unstructured) error {
	isSecret := object.GetAPIVersion() == "v1" && object.GetKind() == "Secret"
	if !isSecret && !strings.Contains(strings.ToLower(object.GetAPIVersion()), "viewsync") || object.GetKind() == "SyncRun" {
		return nil
	}
	id := identity{object.GetKind(), object.GetNamespace(), object.GetName()}
	if !isSecret {
		id.namespace = cmp.Or(id.namespace, metav1.NamespaceDefault)
	}
	if earlier, ok := s.seen[id]; ok {
		if reflect.DeepEqual(earlier.object, object.Object) {
			return nil
		}
		return fmt.Errorf("it is defined differently at %s: keep one of the two", earlier.place)
	}
	s.seen[id] = occurrence{place, object.DeepCopy().Object}

	var err error
	switch {
	case isSecret:
		s.secrets[id], err = secretData(object.Object)
	case object.GetAPIVersion() != api.GroupVersion.String():
		err = fmt.Errorf("apiVersion %q is unknown: use %s", object.GetAPIVersion(), api.GroupVersion)
	case object.GetKind() == "Pipeline":
		s.Pipelines = append(s.Pipelines, api.Pipeline{})
		err = s.decode(ctx, object, "pipelines", &s.Pipelines[len(s.Pipelines)-1])
	case object.GetKind() == "ViewTask":
		s.ViewTasks = append(s.ViewTasks, api.ViewTask{})
		err = s.decode(ctx, object, "viewtasks", &s.ViewTasks[len(s.ViewTasks)-1])
	default:
		kinds := []string{"Pipeline", "ViewTask", "SyncRun"}
		err = fmt.Errorf("this kind is unknown%s: the kinds are %s", names.DidYouMean(object.GetKind(), kinds), names.List(kinds))
	}
	return err
}

func (s *Set) decode(ctx context.Context, object *unstructured.Unstructured, plural string, into metav1.Object) (err error) {
	if s.schemas[plural] == nil {
		if s.schemas[plural], err = loadSchema(plural); err != nil {
			return err
		}
	}
	if err := s.schemas[plural].admit(ctx, object.Object); err != nil {
		return err
	}
	// Through JSON, since the converter would not hand a whole number to a text type's own decoder.
	text, err := json.Marshal(object.Object)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	into.SetNamespace(cmp.Or(into.GetNamespace(), metav1.NamespaceDefault))
	return err
}
