//go:build !amd64

package resample

// Without the kernel New makes no Resampler, so nothing calls it.
const supported = false

var convolve func(dst, src *float32, in int, starts *int32, out int, weights *float32, stride int)
