package resample

import "golang.org/x/sys/cpu"

var supported = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// convolve makes eight periods of out results from eight of in samples. Result
// i of a period is filter i, of stride weights, over its samples from starts[i].
//
//go:noescape
func convolve(dst, src *float32, in int, starts *int32, out int, weights *float32, stride int)
