package formats

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/internal/intern"
	"headrace.dev/headrace/internal/suggest"
	"headrace.dev/headrace/runner/formats/conform"
	"headrace.dev/headrace/runner/formats/textcol"
	"headrace.dev/headrace/runner/packed"
)

const (
	// nullFolder is Hive's value for a null.
	nullFolder = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is the longest name that common file systems take.
	maxFolderName = 255
)

// partitions deals rows to Hive-style folders.
type partitions struct {
	keys []string
	// stored has the other columns. A key is in the folder's name alone.
	stored *arrow.Schema
}

func bindPartitions(schema *arrow.Schema, by []string) (*partitions, error) {
	p, fields := &partitions{}, schema.Fields()
	for _, name := range by {
		at := conform.Index(fields, name)
		switch {
		case at < 0 && conform.Index(schema.Fields(), name) >= 0:
			return nil, fmt.Errorf("partitionBy names %q twice", name)
		case at < 0:
			return nil, fmt.Errorf("partitionBy: no column %q%s", name, suggest.Hint(name, columns.Names(schema)))
		case arrow.IsNested(fields[at].Type.ID()) || fields[at].Type.ID() == arrow.BINARY:
			return nil, fmt.Errorf("partitionBy: column %q has the type %s, which cannot name a folder", name, fields[at].Type)
		}
		p.keys = append(p.keys, fields[at].Name)
		fields = slices.Delete(fields, at, at+1)
	}
	if len(fields) == 0 {
		return nil, errors.New("no column is left to write in the files")
	}
	p.stored = arrow.NewSchema(fields, nil)
	return p, nil
}

// split calls emit with each folder's rows.
func (p *partitions) split(batch arrow.RecordBatch, emit func(folder string, rows arrow.RecordBatch) error) error {
	stored, err := columns.Project(batch, p.stored)
	if err != nil {
		return err
	}
	if len(p.keys) == 0 {
		return emit("", stored)
	}
	keys, printers := make([]arrow.Array, len(p.keys)), make([]textcol.Printer, len(p.keys))
	for i, name := range p.keys {
		keys[i] = columns.Named(batch, name)
		printers[i] = textcol.NewPrinter(keys[i])
	}
	groups, firsts := packed.Groups(packed.Rows(keys), int(batch.NumRows()))
	// Values that differ may share a folder, as NaNs do.
	var folders intern.Table
	folderOf := make([]int, len(firsts))
	var name, text []byte
	for group, first := range firsts {
		row := int(first)
		name = name[:0]
		for i, key := range p.keys {
			start := len(name)
			name = append(escapeFolder(name, key), '=')
			if keys[i].IsNull(row) || keys[i].DataType().ID() == arrow.NULL {
				name = append(name, nullFolder...)
			} else {
				text = printers[i](text[:0], row)
				name = escapeFolder(name, string(text))
			}
			if len(name)-start > maxFolderName {
				return fmt.Errorf("partitionBy: the value %.60q of %q is too long for a folder's name, which has at most %d bytes", text, key, maxFolderName)
			}
			name = append(name, '/')
		}
		folderOf[group] = folders.Number(name, true)
	}
	members := make([][]int32, folders.Len())
	for row, group := range groups {
		members[folderOf[group]] = append(members[folderOf[group]], int32(row))
	}
	for folder, rows := range members {
		part, err := columns.TakeBatch(stored, rows)
		if err != nil {
			return err
		}
		if err := emit(strings.TrimSuffix(string(folders.Key(folder)), "/"), part); err != nil {
			return err
		}
	}
	return nil
}

// escapeFolder percent-encodes all but letters, digits and - _ . so that a
// value is one name, matches no glob, and is not taken for a null.
func escapeFolder(dst []byte, text string) []byte {
	reserved := text == nullFolder || strings.EqualFold(text, "null")
	for i, r := range text {
		if (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' || r == '.') && (i > 0 || !reserved) {
			dst = append(dst, string(r)...)
			continue
		}
		for _, c := range []byte(string(r)) {
			dst = fmt.Appendf(dst, "%%%02X", c)
		}
	}
	return dst
}

// folderValue is what one column=value folder says.
type folderValue struct {
	column, text string
	null         bool
}

func parseFolder(name string) (folderValue, bool) {
	unescape := func(s string) string {
		if plain, err := url.PathUnescape(s); err == nil {
			return plain
		}
		return s // 100% was never escaped
	}
	column, text, ok := strings.Cut(name, "=")
	return folderValue{unescape(column), unescape(text), text == nullFolder}, ok && column != ""
}

// folderValues returns the values in a file's folders: those below the fixed
// part of the source's path, and any with which that part ends.
func folderValues(pattern, location string) []folderValue {
	if wild := strings.IndexAny(pattern, "*?[{"); wild >= 0 {
		pattern = pattern[:wild]
	}
	names := strings.Split(location, "/")
	names = names[:len(names)-1]
	first := min(strings.Count(pattern, "/"), len(names))
	for first > 0 && strings.Contains(names[first-1], "=") {
		first--
	}
	var values []folderValue
	for _, name := range names[first:] {
		if value, ok := parseFolder(name); ok {
			values = append(values, value)
		}
	}
	return values
}
