package report

import "testing"

func TestPValue(t *testing.T) {
	for p, want := range map[float64]string{0.10256: "0.1026", 0.5: "0.5", 1: "1", 0.00001: "<0.0001"} {
		if got := pValue(&p); got != want {
			t.Errorf("pValue(%v) = %q, want %q", p, got, want)
		}
	}
}
