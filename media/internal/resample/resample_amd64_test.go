package resample

import (
	"math"
	"math/rand/v2"
	"testing"

	"headrace.dev/headrace/media/internal/av"
)

type appender interface {
	Append(out, in []float32) ([]float32, error)
	Reset() error
}

// inPieces gives a signal to a resampler in pieces of random sizes.
func inPieces(t testing.TB, r appender, signal []float32, random *rand.Rand) (out []float32) {
	err := r.Reset()
	for len(signal) > 0 && err == nil {
		n := min(len(signal), 1+random.IntN(20_000))
		out, err = r.Append(out, signal[:n])
		signal = signal[n:]
	}
	if err == nil {
		out, err = r.Append(out, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestSamplesAreSwresamples(t *testing.T) {
	rates := []int{8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 96000, 192000}
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for _, from := range rates {
		for _, to := range rates {
			ours := New(from, to)
			if ours == nil || from == to {
				continue
			}
			theirs, err := av.NewResampler(from, to)
			if err != nil {
				t.Fatal(err)
			}
			for _, most := range []int{40, 100, 100, 300, 300, 5000, 5000, 70_000} {
				signal := make([]float32, 1+random.IntN(most))
				for i := range signal {
					signal[i] = 2*random.Float32() - 1
				}
				got, want := inPieces(t, ours, signal, random), inPieces(t, theirs, signal, random)
				if len(got) != len(want) {
					t.Fatalf("%d samples from %d to %d Hz give %d, want %d", len(signal), from, to, len(got), len(want))
				}
				for i := range want {
					if !(math.Abs(float64(got[i]-want[i])) < 1e-6) {
						t.Fatalf("from %d to %d Hz, sample %d of %d is %g, want %g", from, to, i, len(want), got[i], want[i])
					}
				}
			}
			theirs.Close()
			compared++
		}
	}
	if compared < 80 {
		t.Errorf("only %d pairs of rates are supported", compared)
	}
}
