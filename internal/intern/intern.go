// Package intern numbers distinct byte strings in the order in which they come.
package intern

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// Table holds no pointers for the collector to follow, unlike a map of strings.
// Its zero value is empty. It takes up to 2³¹ keys.
type Table struct {
	// A slot is the top half of a key's hash, then its number plus one. The hash's top bits choose the first slot to try.
	slots []uint64
	shift uint
	// Key n is data[starts[n]:starts[n+1]].
	starts []int
	data   []byte
}

const numberBits = 1<<32 - 1

// scramble is random and odd, so that no file can be made to crowd one part of a table.
var scramble = rand.Uint64() | 1

// Len is the number of keys.
func (t *Table) Len() int { return max(0, len(t.starts)-1) }

// Size is the bytes that the table holds.
func (t *Table) Size() int64 { return int64(8*len(t.slots) + 8*cap(t.starts) + cap(t.data)) }

// Key returns the key that has a number.
func (t *Table) Key(number int) []byte { return t.data[t.starts[number]:t.starts[number+1]] }

// Number returns a key's number, which is Len() if the key is new. Only with add does it then keep the key.
func (t *Table) Number(key []byte, add bool) int {
	if 2*len(t.starts) >= len(t.slots) {
		t.grow()
	}
	hash := xxh3.Hash(key) * scramble &^ numberBits
	for at := hash >> t.shift; ; at = (at + 1) & uint64(len(t.slots)-1) {
		switch slot := t.slots[at]; {
		case slot == 0:
			number := len(t.starts) - 1
			if add {
				t.slots[at], t.data = hash|uint64(number+1), append(t.data, key...)
				t.starts = append(t.starts, len(t.data))
			}
			return number
		case slot&^numberBits == hash:
			if number := int(slot&numberBits) - 1; string(t.Key(number)) == string(key) {
				return number
			}
		}
	}
}

func (t *Table) grow() {
	old := t.slots
	if old == nil {
		t.shift, t.starts = 64-7, []int{0}
	}
	t.shift--
	t.slots = make([]uint64, 1<<(64-t.shift))
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> t.shift
		for t.slots[at] != 0 {
			at = (at + 1) & uint64(len(t.slots)-1)
		}
		t.slots[at] = slot
	}
}
