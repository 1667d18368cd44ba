package formats

import (
	"github.com/apache/arrow-go/v18/arrow"

	"headrace.dev/headrace/runner/formats/jsoncol"
	"headrace.dev/headrace/runner/formats/textcol"
	"headrace.dev/headrace/runner/op"
)

// chooseType is the advice for a value that does not fit its column.
const chooseType = "set the column's type in the source's types"

// builder is what textcol and jsoncol have in common.
type builder interface {
	Append(text []byte) error
	AppendNull()
	Truncate(n int)
	Finish() arrow.Array
}

// newBuilder returns a builder of a wanted column from text, which for a nested type is JSON.
func (s *scan) newBuilder(f arrow.Field) (builder, error) {
	if arrow.IsNested(f.Type.ID()) {
		return jsoncol.NewBuilder(f.Type, jsoncol.Options{Declared: true})
	}
	return textcol.NewColumn(f.Type, s.isDeclared(f.Name))
}

// gathering counts the rows of text that wait to become a batch.
type gathering struct {
	positions
	bytes int
}

// add notes a row, and reports whether the batch is full.
func (g *gathering) add(row, line int64, bytes, limit int) bool {
	g.rows, g.lines, g.bytes = append(g.rows, row), append(g.lines, line), g.bytes+bytes
	return len(g.rows) >= op.BatchRows || g.bytes >= limit
}

// take returns the rows' positions, and starts the next batch.
func (g *gathering) take() (int, positions) {
	at, n := g.positions, len(g.rows)
	*g = gathering{rows: make([]int64, 0, n), lines: make([]int64, 0, n)}
	return n, at
}
