package resample

import "math"

// The defaults of swresample: a Kaiser window over 32 zero crossings, and at most 1,024 phases.
const (
	cutoff, beta, crossings = 0.97, 9, 32
	maxPhases               = 1024
	// maxBank and maxPeriod keep the filters, and the samples that wait, to a megabyte or so.
	maxBank, maxPeriod = 1 << 18, 1 << 14
)

// bank has a filter for each result of a period, after which the phases repeat.
type bank struct {
	// A period is in samples, and gives out results.
	in, out int
	// A filter has length weights, and zeros up to stride. Result i takes the samples from starts[i].
	length, stride int
	starts         []int32
	weights        []float32
}

func newBank(from, to int) (b bank, ok bool) {
	common := from
	for rest := to; rest > 0; {
		common, rest = rest, common%rest
	}
	factor := min(cutoff*float64(to)/float64(from), 1)
	// A very short period would be mostly calls of the kernel.
	repeats := max(1, 16/(to/common))
	b = bank{in: from / common * repeats, out: to / common * repeats, length: (int(math.Ceil(crossings/factor)) + 1) &^ 1}
	b.stride = (b.length + lanes - 1) / lanes * lanes
	if b.out > maxPhases || b.in > maxPeriod || b.out*b.stride > maxBank {
		return b, false
	}
	weight := func(tap int, phase float64) float64 {
		distance := float64(tap-b.before()) - phase
		sinc, edge := 1.0, 2*distance/float64(b.length)
		if x := math.Pi * distance * factor; x != 0 {
			sinc = math.Sin(x) / x
		}
		return sinc * bessel(beta*math.Sqrt(max(0, 1-edge*edge)))
	}
	var gain float64
	for tap := range b.length {
		gain += weight(tap, 0)
	}
	b.starts, b.weights = make([]int32, b.out), make([]float32, b.out*b.stride)
	for i := range b.out {
		b.starts[i] = int32(i * b.in / b.out)
		for tap := range b.length {
			b.weights[i*b.stride+tap] = float32(weight(tap, float64(i*b.in%b.out)/float64(b.out)) / gain)
		}
	}
	return b, true
}

// before is how many samples a filter takes before its centre.
func (b *bank) before() int { return (b.length - 1) / 2 }

// bessel is the modified Bessel function I₀.
func bessel(x float64) float64 {
	sum := 1.0
	for k, term := 1.0, 1.0; term > 1e-12*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}
