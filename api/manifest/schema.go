package manifest

import (
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	conversion "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"sigs.k8s.io/yaml"

	"headrace.dev/headrace/config/crd"
)

var crdFiles = map[string]string{
	kindPipeline: "headrace.dev_pipelines.yaml",
	kindFunction: "headrace.dev_functions.yaml",
}

var schemas = map[string]func() *schema.Structural{
	kindPipeline: sync.OnceValue(func() *schema.Structural { return structural(kindPipeline) }),
	kindFunction: sync.OnceValue(func() *schema.Structural { return structural(kindFunction) }),
}

// prepareSchemas builds the schemas beside the caller, who meanwhile reads files
// and sets up CEL. Each of these is a good part of a small run.
func prepareSchemas() {
	for _, build := range schemas {
		go build()
	}
}

// must is for the embedded CRDs, which only a broken build could get wrong.
func must(err error) {
	if err != nil {
		panic(fmt.Sprintf("the embedded CRDs: %v", err))
	}
}

// OpenAPI returns the CRD's schema for Pipeline or Function.
func OpenAPI(kind string) *apiextensionsv1.JSONSchemaProps {
	text, err := crd.FS.ReadFile(crdFiles[kind])
	must(err)
	var definition apiextensionsv1.CustomResourceDefinition
	must(yaml.Unmarshal(text, &definition))
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema
}

func structural(kind string) *schema.Structural {
	var internal apiextensions.JSONSchemaProps
	must(conversion.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(OpenAPI(kind), &internal, nil))
	s, err := schema.NewStructural(&internal)
	must(err)
	return s
}
