package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/suggest"
)

const (
	apiVersion   = "headrace.dev/v1alpha1"
	kindPipeline = "Pipeline"
	kindFunction = "Function"
)

// Set is what some manifests declare. Local locations in Pipeline and Functions are absolute.
type Set struct {
	// Pipeline is nil if the files hold only Functions.
	Pipeline  *v1alpha1.Pipeline
	Functions []v1alpha1.Function
	// Objects are all the documents as they were written, those of other kinds too, for applying to a cluster.
	Objects []*unstructured.Unstructured
	// Files are the absolute paths of the manifests.
	Files []string

	documents map[string]*document // by kind/name
}

// Load reads one Pipeline, at most, and any number of Functions. A folder stands for its YAML files,
// and "-" for standard input. The error is a Problems.
func Load(files ...string) (*Set, error) {
	prepareSchemas()
	set := &Set{documents: map[string]*document{}}
	var problems Problems
	for _, file := range expand(files) {
		absolute, err := filepath.Abs(file)
		if slices.Contains(set.Files, absolute) {
			continue
		}
		var documents []*document
		if err == nil {
			set.Files = append(set.Files, absolute)
			documents, err = readFile(file)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			problems = append(problems, Problem{File: file, Message: err.Error()})
		}
		for _, d := range documents {
			if d.value != nil {
				set.add(d, filepath.Dir(absolute))
			}
			slices.SortStableFunc(d.problems, func(a, b Problem) int {
				return cmp.Or(a.Line-b.Line, strings.Compare(a.Field, b.Field))
			})
			problems = append(problems, d.problems...)
		}
	}
	if len(problems) == 0 && len(set.documents) == 0 {
		problems = Problems{{File: strings.Join(files, ", "), Message: "there is no Pipeline or Function"}}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return set, nil
}

func expand(files []string) []string {
	var expanded []string
	for _, file := range files {
		entries, err := os.ReadDir(file)
		if err != nil {
			expanded = append(expanded, file) // Opening it will tell what is wrong, if anything.
		}
		for _, entry := range entries {
			if ext := filepath.Ext(entry.Name()); (ext == ".yaml" || ext == ".yml") && entry.Name()[0] != '.' {
				expanded = append(expanded, filepath.Join(file, entry.Name()))
			}
		}
	}
	return expanded
}

func readFile(file string) ([]*document, error) {
	if file == "-" {
		return readDocuments("<stdin>", os.Stdin)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readDocuments(file, f)
}

func (s *Set) add(d *document, dir string) {
	object := &unstructured.Unstructured{Object: d.value}
	s.Objects = append(s.Objects, object.DeepCopy())
	kind, version := object.GetKind(), object.GetAPIVersion()
	kinds := []string{kindPipeline, kindFunction}
	switch ours := slices.Contains(kinds, kind); {
	case !ours && kind != "" && version != "" && !strings.HasPrefix(version, "headrace"):
		d.problems = nil // A Secret, say, is kubectl's business.
		return
	case !ours:
		d.report("kind", "must be Pipeline or Function%s", suggest.Hint(kind, kinds))
		return
	case version != apiVersion:
		d.report("apiVersion", "must be %s", apiVersion)
	}
	d.checkMetadata()
	d.checkSchema(schemas[kind]())

	key := kind + "/" + object.GetName()
	if kind == kindPipeline {
		key = kind
	}
	if first := s.documents[key]; first != nil {
		d.report("metadata.name", "a second %s; the first is at %s", strings.Replace(key, "/", " named ", 1), first.position(""))
	}
	s.documents[key] = d
	switch {
	case len(d.problems) > 0:
	case kind == kindPipeline:
		s.Pipeline = new(v1alpha1.Pipeline)
		d.decode("", d.value, s.Pipeline)
		d.checkFolder(s.Pipeline, dir)
		anchorPipeline(s.Pipeline, dir)
	default:
		var function v1alpha1.Function
		d.decode("", d.value, &function)
		anchorFunction(&function.Spec, dir)
		s.Functions = append(s.Functions, function)
	}
}

func (d *document) checkMetadata() {
	if name, _, _ := unstructured.NestedFieldNoCopy(d.value, "metadata", "name"); name != nil {
		if _, ok := name.(string); !ok {
			d.report("metadata.name", "expected text; quote it")
			return
		}
	}
	var meta metav1.ObjectMeta
	d.decode("metadata", d.value["metadata"], &meta)
	if meta.Name == "" {
		d.report("metadata.name", "is required")
	}
	meta.Namespace = cmp.Or(meta.Namespace, metav1.NamespaceDefault)
	for _, err := range apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		if err.Field == "metadata.name" {
			d.report(err.Field, "%q must be lower-case letters, digits, - and ., and start and end with a letter or digit", meta.Name)
		} else {
			d.report(err.Field, "%s", err.ErrorBody())
		}
	}
}

// decode fills a typed value. It finds the slips in fields that the CRD does not describe in full.
func (d *document) decode(field string, value, into any) {
	encoded, err := json.Marshal(value)
	var unknown []error
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(encoded, into, strictjson.DisallowUnknownFields)
	}
	if err != nil {
		d.report(field, "%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, err := range unknown {
		if named, ok := errors.AsType[strictjson.FieldError](err); ok {
			d.report(child(field, named.FieldPath()), "unknown field")
		}
	}
}

// Position returns where a field of the Pipeline, such as "spec.source", is written.
func (s *Set) Position(field string) Position { return s.position(kindPipeline, field) }

// StepPosition returns where the Pipeline's step i, counted from 0, is written.
func (s *Set) StepPosition(i int) Position { return s.Position(fmt.Sprintf("spec.steps[%d]", i)) }

// FunctionPosition returns where a field of the named Function is written.
func (s *Set) FunctionPosition(name, field string) Position {
	return s.position(kindFunction+"/"+name, field)
}

func (s *Set) position(key, field string) Position {
	if d := s.documents[key]; d != nil {
		return d.position(field)
	}
	return Position{}
}

// Object returns the one of Objects that is the named Pipeline or Function.
func (s *Set) Object(kind, name string) *unstructured.Unstructured {
	for _, object := range s.Objects {
		if object.GetAPIVersion() == apiVersion && object.GetKind() == kind && object.GetName() == name {
			return object
		}
	}
	return nil
}
