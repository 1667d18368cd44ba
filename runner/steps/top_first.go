package steps

import (
	"bytes"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/internal/intern"
	"headrace.dev/headrace/runner/packed"
)

// firsts finds the first row of each group by hashing, which is several times
// quicker than a sort. Once it is full it keeps to the groups that it has.
type firsts struct {
	log    *packed.Log
	groups intern.Table
	// ranks and places have an entry for each group.
	ranks  [][]byte
	places []int64
	room   int64
}

// sift takes in ranked rows, and gives back those of the groups that found no room.
func (f *firsts) sift(in iter.Seq2[arrow.RecordBatch, error]) iter.Seq2[arrow.RecordBatch, error] {
	return mapBatches(in, func(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
		keys, ranks, rows := batch.Column(0).(*array.Binary), batch.Column(1).(*array.Binary), batch.Column(2).(*array.Binary)
		var others []int32
		for i := range keys.Len() {
			key, rank := keys.Value(i), ranks.Value(i)
			group := f.groups.Number(key, f.room > 0)
			known := group < len(f.places)
			switch {
			case !known && f.room <= 0:
				others = append(others, int32(i))
				continue
			case !known:
				f.ranks, f.places = append(f.ranks, nil), append(f.places, 0)
				f.room -= groupOverhead + int64(len(key)+len(rank))
			case bytes.Compare(rank, f.ranks[group]) >= 0:
				continue
			}
			f.ranks[group] = append(f.ranks[group][:0], rank...)
			if f.places[group], err = f.log.Append(rows.Value(i)); err != nil {
				return nil, err
			}
		}
		return columns.TakeBatch(batch, others)
	})
}

// give passes on the rows that it holds, in their order of arrival.
func (f *firsts) give(out *unpacker) error {
	slices.Sort(f.places)
	reader := f.log.Reader()
	for _, place := range f.places {
		row, err := reader.Row(place)
		if err != nil {
			return err
		}
		if err := out.add(row); err != nil {
			return err
		}
	}
	return out.flush()
}
