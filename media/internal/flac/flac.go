package flac

/*
#cgo CFLAGS: -std=gnu23
#cgo pkg-config: flac
#include <FLAC/stream_decoder.h>
int hr_flac_decode(uintptr_t handle, uint64_t *stated);
*/
import "C"

import (
	"io"
	"runtime/cgo"
	"unsafe"
)

// Frame is a view of decoded samples: a plane of int32 for each channel, of which Depth bits are used.
type Frame struct {
	Rate, Depth, Count int
	Planes             [][]byte
}

// Result says how far decoding got.
type Result struct {
	// Decoded is the number of samples given, and Stated the number in the header, or 0.
	Decoded, Stated int64
	// Flawed is set if decoding stopped at something that is not a sound frame.
	Flawed bool
}

type decoder struct {
	Result
	r     io.Reader
	fn    func(*Frame) error
	frame Frame
	err   error
}

// Decode calls fn with each frame up to the first flaw. It returns fn's error, and takes r's for the end.
func Decode(r io.Reader, fn func(*Frame) error) (Result, error) {
	d := &decoder{r: r, fn: fn}
	handle := cgo.NewHandle(d)
	defer handle.Delete()
	var stated C.uint64_t
	ok := C.hr_flac_decode(C.uintptr_t(handle), &stated) != 0
	d.Stated, d.Flawed = int64(stated), d.Flawed || !ok
	return d.Result, d.err
}

//export hrFLACRead
func hrFLACRead(handle C.uintptr_t, buffer *C.FLAC__byte, size C.size_t) C.size_t {
	n, _ := io.ReadFull(cgo.Handle(handle).Value().(*decoder).r, unsafe.Slice((*byte)(buffer), size))
	return C.size_t(n)
}

//export hrFLACFrame
func hrFLACFrame(handle C.uintptr_t, header *C.FLAC__FrameHeader, planes **C.FLAC__int32) (stop C.int) {
	d := cgo.Handle(handle).Value().(*decoder)
	if d.Flawed {
		return 1
	}
	f := &d.frame
	*f = Frame{Rate: int(header.sample_rate), Depth: int(header.bits_per_sample), Count: int(header.blocksize), Planes: f.Planes[:0]}
	for _, plane := range unsafe.Slice(planes, header.channels) {
		f.Planes = append(f.Planes, unsafe.Slice((*byte)(unsafe.Pointer(plane)), 4*f.Count))
	}
	d.Decoded += int64(f.Count)
	if d.err = d.fn(f); d.err != nil {
		return 1
	}
	return 0
}

//export hrFLACError
func hrFLACError(handle C.uintptr_t) { cgo.Handle(handle).Value().(*decoder).Flawed = true }
