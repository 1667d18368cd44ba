package measure

// #cgo CFLAGS: -std=gnu23 -O3 -fopenmp-simd
// #cgo LDFLAGS: -lm
// #include "kernels.h"
import "C"

import (
	"math"
	"slices"
)

func bytesOf(b []byte) *C.uint8_t { return (*C.uint8_t)(&b[0]) }

// Brightness returns the mean of an image's R, G and B, in 0..1. The image is not empty.
func Brightness(rgb []byte) float64 {
	return float64(C.measure_sum(bytesOf(rgb), C.size_t(len(rgb)))) / float64(len(rgb)) / 255
}

// Luma is an image in grey. Its zero value is ready for Set, and can be reused.
type Luma struct {
	pixels        []byte
	width, height int
	across, down  shrinker
	narrow        []byte
}

// Set converts an RGB image that is not empty, with BT.601's weights.
func (l *Luma) Set(rgb []byte, width, height int) {
	n := width * height
	l.pixels, l.width, l.height = slices.Grow(l.pixels[:0], n)[:n], width, height
	C.measure_luma(bytesOf(rgb[:3*n]), bytesOf(l.pixels), C.size_t(n))
}

func (l *Luma) variance(m C.measure_moments) float64 {
	n := float64(len(l.pixels))
	mean := float64(m.sum) / n
	return max(0, float64(m.squares)/n-mean*mean)
}

// Contrast returns the standard deviation, in 0..0.5.
func (l *Luma) Contrast() float64 {
	return math.Sqrt(l.variance(C.measure_spread(bytesOf(l.pixels), C.size_t(l.width), C.size_t(l.height)))) / 255
}

// Sharpness returns the variance of the Laplacian, with grey in 0..255.
func (l *Luma) Sharpness() float64 {
	return l.variance(C.measure_laplacian(bytesOf(l.pixels), C.size_t(l.width), C.size_t(l.height)))
}
