package steps

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/internal/intern"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/packed"
)

// leaders are the first rows of each group, among those that one task has seen.
type leaders struct {
	count  int64
	keys   intern.Table
	groups []leaderHeap
	// size is about the bytes held.
	size    int64
	arrived int64
	scratch []byte
}

// leader is one row.
type leader struct {
	// data is the rank, then the packed row.
	data    []byte
	split   int
	arrival int64
}

// What a group and a row cost besides their bytes.
const groupOverhead, leaderOverhead = 96, 56

func (l leader) rank() []byte { return l.data[:l.split] }

func compareLeaders(a, b leader) int {
	return cmp.Or(bytes.Compare(a.rank(), b.rank()), cmp.Compare(a.arrival, b.arrival))
}

// leaderHeap has its last row on top.
type leaderHeap []leader

func (h leaderHeap) Len() int           { return len(h) }
func (h leaderHeap) Less(i, j int) bool { return compareLeaders(h[i], h[j]) > 0 }
func (h leaderHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *leaderHeap) Push(x any)        { *h = append(*h, x.(leader)) }

func (h *leaderHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// offer packs and keeps a row, if it is among the first of its group or must always be kept.
func (l *leaders) offer(key, rank []byte, always bool, pack packed.Encoder, row int) {
	number := l.keys.Number(key, true)
	if number == len(l.groups) {
		l.groups = append(l.groups, nil)
		l.size += groupOverhead + int64(len(key))
	}
	group := &l.groups[number]
	l.arrived++
	if always || int64(len(*group)) < l.count {
		l.scratch = pack(append(l.scratch[:0], rank...), row)
		*group = append(*group, leader{bytes.Clone(l.scratch), len(rank), l.arrived})
		l.size += leaderOverhead + int64(cap((*group)[len(*group)-1].data))
		heap.Fix(group, len(*group)-1)
	} else if last := &(*group)[0]; bytes.Compare(rank, last.rank()) < 0 {
		l.size -= int64(cap(last.data))
		*last = leader{pack(append(last.data[:0], rank...), row), len(rank), l.arrived}
		l.size += int64(cap(last.data))
		heap.Fix(group, 0)
	}
}

// futile reports whether over a third of the rows are new groups, so that looking them up saves little.
func (l *leaders) futile() bool { return l.arrived >= 32<<10 && int64(len(l.groups)) > l.arrived/3 }

// flush passes the rows on, and starts again.
func (l *leaders) flush(out *rankedRows) error {
	type entry struct {
		key []byte
		leader
	}
	var entries []entry
	for number, group := range l.groups {
		for _, row := range group {
			entries = append(entries, entry{l.keys.Key(number), row})
		}
	}
	*l = leaders{count: l.count}
	// Ties are settled by the order of arrival, so that order is kept, across groups too.
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.arrival, b.arrival) })
	for i, e := range entries {
		if err := out.add(e.key, e.rank(), e.data[e.split:]); err != nil {
			return err
		}
		entries[i] = entry{}
	}
	return nil
}

// rankedRows gathers rows of rankedSchema, and scatters them a batch at a time.
type rankedRows struct {
	emit scatterFunc
	// single sends every row to one bucket, so that their order is kept.
	single  bool
	buckets [op.Buckets][3]blobs
	size    int
}

// blobs is a binary column whose memory, unlike a builder's, lasts from batch to batch.
type blobs struct {
	ends []int32
	data []byte
}

func (b *blobs) take() arrow.Array {
	offsets := append(make([]int32, 1, len(b.ends)+1), b.ends...)
	data := b.data
	// Only what a bucket's even share needs is kept, or a few large rows would leave every bucket large.
	if b.ends, b.data = b.ends[:0], nil; len(data) <= 4*op.BatchBytes/op.Buckets {
		b.data, data = data[:0], bytes.Clone(data)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(data)}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.Binary, len(offsets)-1, buffers, nil, 0, 0))
}

func (r *rankedRows) add(key, rank, row []byte) error {
	bucket := 0
	if !r.single {
		bucket = bucketOf(key)
	}
	for i, value := range [...][]byte{key, rank, row} {
		b := &r.buckets[bucket][i]
		b.data = append(b.data, value...)
		b.ends = append(b.ends, int32(len(b.data)))
		r.size += 4 + len(value)
	}
	if r.size >= op.BatchBytes {
		return r.flush()
	}
	return nil
}

func (r *rankedRows) flush() error {
	r.size = 0
	for bucket := range r.buckets {
		b := &r.buckets[bucket]
		rows := int64(len(b[0].ends))
		if rows == 0 {
			continue
		}
		if err := r.emit(bucket, array.NewRecordBatch(rankedSchema, []arrow.Array{b[0].take(), b[1].take(), b[2].take()}, rows)); err != nil {
			return err
		}
	}
	return nil
}
