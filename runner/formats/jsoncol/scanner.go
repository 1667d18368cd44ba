package jsoncol

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// MaxDepth is the deepest nesting that a value may have.
const MaxDepth = 100

// scanner reads the tokens of one document at a time.
type scanner struct {
	jsontext.Decoder
	input   bytes.Buffer
	scratch []byte
}

// document runs read over doc, which must hold exactly one value.
func (s *scanner) document(doc []byte, read func() error) error {
	s.input = *bytes.NewBuffer(bytes.TrimPrefix(doc, []byte("\ufeff")))
	s.Reset(&s.input)
	err := read()
	if err == nil && len(bytes.TrimSpace(s.UnreadBuffer())) > 0 {
		return errors.New("invalid JSON: more text follows the value")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("invalid JSON: there is no value")
	}
	return err
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// quoteNonFinite puts quotes round the bare NaN and Infinity that Python writes, and reports whether there were any.
func quoteNonFinite(doc []byte) ([]byte, bool) {
	if !bytes.Contains(doc, []byte("NaN")) && !bytes.Contains(doc, []byte("Infinity")) {
		return doc, false
	}
	quoted := stringOrNonFinite.ReplaceAllFunc(doc, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return fmt.Appendf(nil, "%q", match)
	})
	return quoted, len(quoted) > len(doc)
}

// text reads a value: a string's contents, or else its JSON. The result lasts
// until the next read.
func (s *scanner) text() ([]byte, error) {
	raw, err := s.ReadValue()
	if err != nil || raw[0] != '"' {
		return raw, err
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	s.scratch, err = jsontext.AppendUnquote(s.scratch[:0], raw)
	return s.scratch, err
}

// each calls read for each member of the object or array that comes next.
func (s *scanner) each(read func() error) error {
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	if s.StackDepth() > MaxDepth {
		return fmt.Errorf("the value is nested more than %d deep", MaxDepth)
	}
	for k := s.PeekKind(); k != '}' && k != ']' && k != 0; k = s.PeekKind() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}
