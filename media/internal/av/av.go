package av

/*
#cgo CFLAGS: -std=gnu23
#cgo pkg-config: libavformat libavcodec libswscale libswresample libavutil
#include "av.h"
*/
import "C"

import (
	"errors"
	"io"
	"math"
	"runtime/cgo"
	"unsafe"
)

// NoTime is the value of a timestamp that the file does not give.
const NoTime = math.MinInt64

// ErrAgain means that a codec needs more input before it has output.
var ErrAgain = errors.New("the codec needs more input")

func init() { C.hr_init() }

// Version is FFmpeg's version.
func Version() string { return C.GoString(C.av_version_info()) }

// Error is one of FFmpeg's error codes.
type Error int

func (e Error) Error() string {
	var text [128]C.char
	C.av_strerror(C.int(e), &text[0], C.size_t(len(text)))
	return C.GoString(&text[0])
}

func check(code C.int) error {
	switch {
	case code >= 0:
		return nil
	case code == C.HR_EAGAIN:
		return ErrAgain
	case code == C.HR_EOF:
		return io.EOF
	}
	return Error(code)
}

// Ratio is a fraction, such as a time base. It is 0/1 or 0/0 when unknown.
type Ratio struct{ Num, Den int }

// Float is the fraction's value, or 0 when it is unknown.
func (r Ratio) Float() float64 { return r.Times(1) }

// Times is n times the fraction, or 0 when it is unknown.
func (r Ratio) Times(n int64) float64 {
	if r.Den == 0 {
		return 0
	}
	return float64(n) * float64(r.Num) / float64(r.Den)
}

func ratio(r C.AVRational) Ratio { return Ratio{int(r.num), int(r.den)} }
func (r Ratio) c() C.AVRational  { return C.AVRational{num: C.int(r.Num), den: C.int(r.Den)} }

func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(&append([]byte(s), 0)[0])) }

func cBytes(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

func goBytes(p *C.uint8_t, n int) []byte { return unsafe.Slice((*byte)(p), n) }

//export hrRead
func hrRead(handle C.uintptr_t, buf *C.uint8_t, n C.int, pos C.int64_t) C.int {
	got, _ := cgo.Handle(handle).Value().(io.ReaderAt).ReadAt(goBytes(buf, int(n)), int64(pos))
	if got < int(n) {
		return C.HR_EIO
	}
	return n
}

//export hrWrite
func hrWrite(handle C.uintptr_t, buf *C.uint8_t, n C.int, pos C.int64_t) {
	m := cgo.Handle(handle).Value().(*Muxer)
	if short := int(pos) + int(n) - len(m.file); short > 0 {
		m.file = append(m.file, make([]byte, short)...)
	}
	copy(m.file[pos:], goBytes(buf, int(n)))
}

func freeIO(state *C.hr_io) {
	cgo.Handle(state.handle).Delete()
	C.hr_io_free(state)
}
