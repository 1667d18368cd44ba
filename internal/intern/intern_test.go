package intern

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNumbersAgreeWithAMap(t *testing.T) {
	for _, distinct := range []int{1, 100, 300_000} {
		random := rand.New(rand.NewPCG(1, uint64(distinct)))
		var table Table
		numbers := map[string]int{}
		for range 3 * distinct {
			n := random.IntN(distinct)
			key, add := strings.Repeat(strconv.Itoa(n), n%7), random.IntN(4) > 0
			want, known := numbers[key]
			if !known {
				if want = len(numbers); add {
					numbers[key] = want
				}
			}
			if got := table.Number([]byte(key), add); got != want || table.Len() != len(numbers) {
				t.Fatalf("%q is number %d of %d, want %d of %d", key, got, table.Len(), want, len(numbers))
			}
		}
		for key, number := range numbers {
			if got := string(table.Key(number)); got != key {
				t.Fatalf("key %d is %q, want %q", number, got, key)
			}
		}
	}
}
