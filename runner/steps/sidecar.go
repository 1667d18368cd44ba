package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/text/transform"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/charset"
	"headrace.dev/headrace/runner/formats/jsoncol"
	"headrace.dev/headrace/runner/inputs"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/sql"
	"headrace.dev/headrace/store"
	"headrace.dev/headrace/udf/protocol"
)

const (
	maxSidecarBytes = 128 << 20
	// A type is inferred from the files of the first sidecarSample rows, or as many as fit in sidecarSampleBytes.
	sidecarSample      = 1000
	sidecarSampleBytes = 64 << 20
)

type sidecarStep struct {
	env      *Env
	spec     *v1alpha1.SidecarStep
	path     *sql.Expr
	encoding charset.Encoding
	// contents is text if it is a string; any other type is read as JSON.
	contents arrow.DataType
}

func bindSidecar(ctx context.Context, env *Env, spec *v1alpha1.SidecarStep, in op.Input) (op.Step, error) {
	s := &sidecarStep{env: env, spec: spec}
	var err error
	if s.path, err = env.SQL.BindAs(ctx, in.Schema, string(spec.Path), arrow.BinaryTypes.String); err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if s.encoding, err = charset.Lookup(spec.Encoding); err != nil {
		return nil, err
	}
	if spec.Type != "" {
		if s.contents, err = env.SQL.ParseType(ctx, spec.Type); err == nil {
			_, err = s.newColumn()
		}
		if err != nil {
			return nil, fmt.Errorf("type: %w", err)
		}
		return s, nil
	}
	key := fmt.Sprintf("sidecar %q as %q in step %d", spec.Path, spec.As, in.Index)
	inferred, err := op.Planned(env.Env, key, func() (protocol.Type, error) {
		t, err := s.infer(ctx, in)
		return protocol.Type{Type: t}, err
	})
	s.contents = inferred.Type
	return s, err
}

func (s *sidecarStep) Shape() op.Shape {
	return op.Shape{Reads: s.path.Reads(), Adds: []arrow.Field{{Name: s.spec.As, Type: s.contents, Nullable: true}}}
}

func (s *sidecarStep) Explain() string { return s.spec.As + " is " + sql.TypeName(s.contents) }

func (s *sidecarStep) Open(ctx context.Context, at *op.Attempt) (op.Stream, error) {
	return readFiles(ctx, s.env, at, s.path, s.newColumn), nil
}

// infer takes the files for JSON if their names say so, or if they all are and their names do not say otherwise.
// Files that cannot be read are passed over here, and become rejects in the run.
func (s *sidecarStep) infer(ctx context.Context, in op.Input) (arrow.DataType, error) {
	sample, err := in.Sample(ctx, sidecarSample, s.path.Reads()...)
	if err != nil {
		return nil, err
	}
	locations, _, err := s.path.EvalRows(ctx, sample)
	if err != nil {
		return nil, err
	}
	var shape jsoncol.Shape
	var documents, texts, size int
	var last *inputs.File
	var failure error
	err = s.env.Inputs.Each(ctx, op.NewAttempt("", 1, nil), locations, inputs.Sequential, func(_ int, file *inputs.File, err error) error {
		if err == nil && file == last {
			return nil
		}
		last = file
		var text []byte
		if err == nil {
			text, err = s.text(file)
		}
		if err == nil {
			extension := strings.ToLower(path.Ext(file.Name))
			if extension == ".json" {
				err = named(file, shape.Observe(text))
			} else if extension == ".txt" || !looksLikeJSON(text) || shape.Observe(text) != nil {
				texts++
				documents--
			}
		}
		switch {
		case err == nil:
			documents++
		case !op.IsRowError(err):
			return err
		case failure == nil:
			failure = err
		}
		if size += len(text); size > sidecarSampleBytes {
			return op.ErrEnough
		}
		return nil
	})
	const advice = `give type, such as VARCHAR or "STRUCT(language VARCHAR)"`
	switch {
	case err != nil && !errors.Is(err, op.ErrEnough):
		return nil, err
	case texts > documents:
		return arrow.BinaryTypes.String, nil
	case documents > 0:
		return shape.Type(), nil
	case failure != nil:
		return nil, fmt.Errorf("no file of the first rows tells the type (%w); mend path, or %s", failure, advice)
	}
	return nil, errors.New("no row reaches this step to tell the type; " + advice)
}

func looksLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

func named(file *inputs.File, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", file.Name, err)
}

func (s *sidecarStep) text(file *inputs.File) ([]byte, error) {
	if file.Size > maxSidecarBytes {
		return nil, fmt.Errorf("%s: it has %d MiB, and a sidecar at most %d; fetch reads larger files", file.Name, file.Size>>20, maxSidecarBytes>>20)
	}
	data, err := file.Bytes()
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(s.encoding.Decoder(), data); err == nil {
		err = s.encoding.Check(data)
	}
	return data, named(file, err)
}

func (s *sidecarStep) newColumn() (fileColumn, error) {
	if s.contents.ID() == arrow.STRING {
		return &sidecars{step: s, texts: array.NewStringBuilder(memory.DefaultAllocator)}, nil
	}
	documents, err := jsoncol.NewBuilder(s.contents, jsoncol.Options{Declared: s.spec.Type != ""})
	return &sidecars{step: s, documents: documents}, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// sidecars is a column of texts or of documents.
type sidecars struct {
	step      *sidecarStep
	texts     *array.StringBuilder
	documents *jsoncol.Builder
}

func (c *sidecars) add(file *inputs.File, err error) (int, error) {
	absent := errors.Is(err, inputs.ErrNull) || errors.Is(err, store.ErrNotFound) && op.IsRowError(err)
	switch {
	case absent && !c.step.spec.Optional:
		return 0, fmt.Errorf("%w; optional: true gives null for a missing sidecar", err)
	case absent && c.texts != nil:
		c.texts.AppendNull()
		return 0, nil
	case absent:
		c.documents.AppendNull()
		return 0, nil
	case err != nil:
		return 0, err
	}
	text, err := c.step.text(file)
	if err != nil {
		return 0, err
	}
	if c.texts != nil {
		c.texts.Append(lineEnds.Replace(string(text)))
		return len(text), nil
	}
	if err = c.documents.Append(text); errors.Is(err, jsoncol.ErrMisfit) && c.step.spec.Type == "" {
		err = fmt.Errorf("%w; the type was inferred from the first rows' files, so give type", err)
	}
	return len(text), named(file, err)
}

func (c *sidecars) finish() arrow.Array {
	if c.texts != nil {
		return c.texts.NewArray()
	}
	return c.documents.Finish()
}
