package manifest

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// newValueValidator returns the API server's validator for one object, but has it stop
// once it has found enough. It compares each problem with all earlier ones, and would not end.
func newValueValidator(schema *spec.Schema) validation.SchemaValidator {
	return validation.NewRatchetingSchemaValidator(schema, nil, "", strfmt.Default, stopEarly(new(int)))
}

func stopEarly(failures *int) validate.Option {
	part := func(schema *spec.Schema, root any, path string, formats strfmt.Registry) validate.ValueValidator {
		return partValidator{SchemaValidator: validate.NewSchemaValidator(schema, root, path, formats, stopEarly(failures)), failures: failures}
	}
	return func(options *validate.SchemaValidatorOptions) {
		options.NewValidatorForField = func(_ string, schema *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(schema, root, path, formats)
		}
		options.NewValidatorForIndex = func(_ int, schema *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(schema, root, path, formats)
		}
	}
}

// partValidator is that of one field or item.
type partValidator struct {
	*validate.SchemaValidator
	failures *int
}

func (p partValidator) Validate(value any) *validate.Result {
	result := &validate.Result{}
	if *p.failures > maxProblems {
		return result
	}
	if items, ok := value.([]any); ok && p.Schema.MaxItems != nil && int64(len(items)) > *p.Schema.MaxItems {
		result.AddErrors(validate.MaxItems(p.Path, "body", int64(len(items)), *p.Schema.MaxItems))
	} else {
		result = p.SchemaValidator.Validate(value)
	}
	if result.HasErrors() {
		*p.failures++
	}
	return result
}
