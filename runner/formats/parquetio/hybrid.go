package parquetio

import (
	"encoding/binary"
	"slices"
)

// hybrid decodes Parquet's mix of repeated and bit-packed runs, in which levels
// and dictionary indices are stored.
type hybrid struct {
	data  []byte
	width int
	// The current run has left values: all value, or else packed from bit on.
	left   int
	value  uint32
	packed []byte
	bit    int
}

// start makes sure that the current run has values left.
func (h *hybrid) start() error {
	for h.left == 0 {
		header, n := binary.Uvarint(h.data)
		if n <= 0 || header >= 1<<32 || h.width > 32 {
			return errDamaged
		}
		count, rest := int(header>>1), h.data[n:]
		h.value, h.packed, h.bit = 0, nil, 0
		switch {
		case header&1 == 0:
			size := (h.width + 7) / 8
			if size > len(rest) {
				return errDamaged
			}
			for i, c := range rest[:size] {
				h.value |= uint32(c) << (8 * i)
			}
			h.left, h.data = count, rest[size:]
		case h.width == 0:
			h.left, h.data = 8*count, rest
		default:
			size := min(count*h.width, len(rest)) // some writers cut the last group short
			h.left, h.packed, h.data = 8*size/h.width, rest, rest[size:]
		}
	}
	return nil
}

// unpack takes len(dst) values of a bit-packed run.
func (h *hybrid) unpack(dst []uint32) {
	packed, bit, width, mask := h.packed, uint(h.bit), uint(h.width), uint64(1)<<h.width-1
	for i := range dst {
		var word uint64
		if at := bit / 8; at+8 <= uint(len(packed)) {
			word = binary.LittleEndian.Uint64(packed[at:])
		} else {
			var tail [8]byte
			copy(tail[:], packed[at:])
			word = binary.LittleEndian.Uint64(tail[:])
		}
		dst[i] = uint32(word >> (bit % 8) & mask)
		bit += width
	}
	h.bit, h.left = int(bit), h.left-len(dst)
}

// read fills dst.
func (h *hybrid) read(dst []uint32) error {
	for len(dst) > 0 {
		if err := h.start(); err != nil {
			return err
		}
		n := min(len(dst), h.left)
		if h.packed != nil {
			h.unpack(dst[:n])
		} else {
			fill(dst[:n], h.value)
			h.left -= n
		}
		dst = dst[n:]
	}
	return nil
}

// next takes up to limit values that are equal.
func (h *hybrid) next(limit int) (value int16, n int, err error) {
	if h.width == 0 {
		return 0, limit, nil
	}
	if err := h.start(); err != nil {
		return 0, 0, err
	}
	if h.packed != nil {
		var one [1]uint32
		h.unpack(one[:])
		return int16(one[0]), 1, nil
	}
	n = min(limit, h.left)
	h.left -= n
	return int16(h.value), n, nil
}

// shortestRun is how many equal values are worth a run of their own.
const shortestRun = 32

// appendHybrid encodes values of a width in bits.
func appendHybrid(dst []byte, values []uint32, width int) []byte {
	from := 0
	// Packed values come in eights, so a run can start only after a multiple of eight.
	for at := 0; at+shortestRun <= len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < shortestRun {
			at += 8
			continue
		}
		dst = appendRun(appendPacked(dst, values[from:at], width), values[at], end-at, width)
		from, at = end, end
	}
	return appendPacked(dst, values[from:], width)
}

func appendRun(dst []byte, value uint32, n, width int) []byte {
	dst = binary.LittleEndian.AppendUint32(binary.AppendUvarint(dst, uint64(n)<<1), value)
	return dst[:len(dst)-4+(width+7)/8]
}

func appendPacked(dst []byte, values []uint32, width int) []byte {
	groups := (len(values) + 7) / 8
	if groups == 0 {
		return dst
	}
	dst = slices.Grow(binary.AppendUvarint(dst, uint64(groups)<<1|1), groups*width+4)
	end := len(dst) + groups*width
	var word uint64
	var held uint
	for _, value := range values {
		word |= uint64(value) << (held & 63)
		if held += uint(width); held >= 32 {
			dst, word, held = binary.LittleEndian.AppendUint32(dst, uint32(word)), word>>32, held-32
		}
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
	return append(dst, make([]byte, max(0, end-len(dst)))...)[:end]
}
