package result

import "testing"

func TestRepeatsOfAQueryDoNotNarrowItsInterval(t *testing.T) {
	once := firing([]*query{{n: 1, fired: 1}, {n: 1}})
	often := firing([]*query{{n: 50, fired: 50}, {n: 5}})
	if *often.Rate != 0.5 || *often.Low != *once.Low || *often.High != *once.High {
		t.Errorf("got %g (%g to %g)", *often.Rate, *often.Low, *often.High)
	}
}

func TestUnseenTrialsGiveNoRate(t *testing.T) {
	f := firing([]*query{{n: 3, fired: 3}, {n: 3, unknown: 3}})
	if f.Rate != nil || *f.Low > 0.5 || *f.High != 1 {
		t.Errorf("got %+v", f)
	}
}
