package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/runner/inputs"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/sql"
)

type fetchStep struct {
	env    *Env
	from   *sql.Expr
	field  arrow.Field
	toFile bool
}

func bindFetch(ctx context.Context, env *Env, spec *v1alpha1.FetchStep, in op.Input) (op.Step, error) {
	from, err := env.SQL.Bind(ctx, in.Schema, string(cmp.Or(spec.From, "path")))
	if err == nil {
		err = inputs.CheckType(from.Field().Type)
	}
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	s := &fetchStep{env: env, from: from, toFile: spec.To == v1alpha1.FetchToFile}
	s.field = arrow.Field{Name: cmp.Or(spec.As, spec.To, v1alpha1.FetchToBytes), Type: arrow.BinaryTypes.Binary, Nullable: true}
	if s.toFile {
		s.field.Type = arrow.BinaryTypes.String
	}
	return s, nil
}

func (s *fetchStep) Shape() op.Shape {
	return op.Shape{Reads: s.from.Reads(), Adds: []arrow.Field{s.field}}
}

func (s *fetchStep) Open(ctx context.Context, at *op.Attempt) (op.Stream, error) {
	if !s.toFile {
		return readFiles(ctx, s.env, at, s.from, func() (fileColumn, error) {
			return &contents{}, nil
		}), nil
	}
	if err := os.MkdirAll(s.env.Inputs.CopiesDir(), 0o755); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.env.Inputs.CopiesDir(), "")
	if err != nil {
		return nil, err
	}
	// Any later step may open a copy, so they all last as long as the attempt.
	at.Defer(func() { _ = os.RemoveAll(dir) })
	return readFiles(ctx, s.env, at, s.from, func() (fileColumn, error) {
		return &copies{dir: dir, paths: array.NewStringBuilder(memory.DefaultAllocator)}, nil
	}), nil
}

// contents is a column of the files' bytes. They wait as they were read, so that the column is allocated once.
type contents struct {
	values [][]byte
	valid  []bool
	size   int
}

func (c *contents) add(file *inputs.File, err error) (int, error) {
	var data []byte
	if err == nil {
		data, err = file.Bytes()
	}
	if err != nil && !errors.Is(err, inputs.ErrNull) {
		return 0, err
	}
	c.values, c.valid, c.size = append(c.values, data), append(c.valid, err == nil), c.size+len(data)
	return len(data), nil
}

func (c *contents) finish() arrow.Array {
	b := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	b.ReserveData(c.size)
	b.AppendValues(c.values, c.valid)
	*c = contents{}
	return b.NewArray()
}

// copies is a column of the paths of local copies.
type copies struct {
	dir   string
	paths *array.StringBuilder
	// last is the file of the row before, which neighbours share, and lastPath its copy.
	last     *inputs.File
	lastPath string
}

func (c *copies) add(file *inputs.File, err error) (int, error) {
	if errors.Is(err, inputs.ErrNull) {
		c.paths.AppendNull()
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if file.Path != "" {
		c.paths.Append(file.Path)
		return len(file.Path), nil
	}
	if file != c.last {
		copied, err := c.write(file)
		if err != nil {
			return 0, file.Cause(op.Fatal(err)) // A fault of our own disk is not the row's.
		}
		c.last, c.lastPath = file, copied
	}
	c.paths.Append(c.lastPath)
	// Counting the file's size passes copies on as they arrive, so that the next step need not wait for all.
	return int(file.Size), nil
}

// write keeps the end of the file's name, since libraries choose a format by the extension.
func (c *copies) write(file *inputs.File) (string, error) {
	name := path.Base("/" + file.Name)
	name = strings.ToValidUTF8(name[max(len(name)-128, 0):], "")
	name = strings.NewReplacer("*", "_", "/", "", "\x00", "").Replace(name)
	out, err := os.CreateTemp(c.dir, "*-"+name)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(out, io.NewSectionReader(file, 0, file.Size))
	return filepath.Clean(out.Name()), errors.Join(err, out.Close())
}

func (c *copies) finish() arrow.Array { return c.paths.NewArray() }
