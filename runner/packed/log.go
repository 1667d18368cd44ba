package packed

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
)

// Log is bytes that are appended, then read in any order. It keeps them in
// memory up to a limit, and past that in a file. Once nothing more is appended,
// any number of goroutines may read.
type Log struct {
	tempDir string
	limit   int
	file    *os.File
	// flushed bytes are in the file, and tail follows them. No append lies across the two.
	flushed int64
	tail    []byte
}

// spilledTail is the write buffer of a log that has outgrown its memory.
const spilledTail = 1 << 20

// NewLog returns an empty log. Close it.
func NewLog(tempDir string, limit int64) *Log { return &Log{tempDir: tempDir, limit: int(limit)} }

// Len is the number of bytes so far.
func (l *Log) Len() int64 { return l.flushed + int64(len(l.tail)) }

// Write appends the parts, one after the other.
func (l *Log) Write(parts ...[]byte) error {
	n := 0
	for _, p := range parts {
		n += len(p)
	}
	if len(l.tail)+n > l.limit {
		if err := l.spill(l.tail); err != nil {
			return err
		}
		l.tail = l.tail[:0]
		if l.limit > spilledTail {
			l.limit, l.tail = spilledTail, nil
		}
		if n > l.limit {
			return l.spill(parts...)
		}
	}
	if len(l.tail)+n > cap(l.tail) {
		l.tail = slices.Grow(l.tail, max(n, min(len(l.tail), l.limit-len(l.tail))))
	}
	for _, p := range parts {
		l.tail = append(l.tail, p...)
	}
	return nil
}

func (l *Log) spill(parts ...[]byte) (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp(l.tempDir, "rows-"); err != nil {
			return err
		}
		// Unlinked, it goes with the process, however that ends.
		if err := os.Remove(l.file.Name()); err != nil {
			return err
		}
	}
	for _, p := range parts {
		if _, err := l.file.Write(p); err != nil {
			return err
		}
		l.flushed += int64(len(p))
	}
	return nil
}

// Append adds a row, and returns its place. Places increase.
func (l *Log) Append(row []byte) (int64, error) {
	var length [binary.MaxVarintLen64]byte
	place := l.Len()
	return place, l.Write(binary.AppendUvarint(length[:0], uint64(len(row))), row)
}

// Close frees the log's disk space.
func (l *Log) Close() {
	if l.file != nil {
		l.file.Close()
	}
}

// Reader reads a log for one goroutine. What it returns lasts until its next call.
type Reader struct {
	log *Log
	// window is the bytes from start on that were last read from the file.
	start  int64
	window []byte
	// longest is the size of the longest row so far.
	longest int
}

// A read of readAhead costs little more than the call. It grows to cover a whole
// row, and doubles while the reader moves straight on.
const readAhead, mostRowAhead, mostAhead = 1 << 10, 8 << 10, 256 << 10

// Reader returns a new reader.
func (l *Log) Reader() *Reader { return &Reader{log: l} }

// Bytes returns at least n bytes from a place. They must come from one Write.
func (r *Reader) Bytes(place int64, n int) ([]byte, error) {
	if place >= r.log.flushed {
		return r.log.tail[place-r.log.flushed:], nil
	}
	n = int(min(int64(n), r.log.flushed-place))
	if place < r.start || place+int64(n) > r.start+int64(len(r.window)) {
		size := max(n, readAhead, min(r.longest, mostRowAhead))
		if place > r.start && place <= r.start+int64(len(r.window)) {
			size = max(size, min(2*len(r.window), mostAhead))
		}
		window := slices.Grow(r.window[:0], size)[:size]
		got, err := r.log.file.ReadAt(window, place)
		if r.start, r.window = place, window[:got]; err != nil && (err != io.EOF || got < n) {
			return nil, err
		}
	}
	return r.window[place-r.start:], nil
}

// Row returns the row that Append put at a place.
func (r *Reader) Row(place int64) ([]byte, error) {
	head, err := r.Bytes(place, binary.MaxVarintLen64)
	if err != nil {
		return nil, err
	}
	length, used := binary.Uvarint(head)
	end := used + int(length)
	if r.longest = max(r.longest, end); end > len(head) {
		if head, err = r.Bytes(place, end); err != nil {
			return nil, err
		}
	}
	return head[used:end], nil
}
