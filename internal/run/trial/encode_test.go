package trial

import (
	"bytes"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestEncodingInPiecesChangesNothing(t *testing.T) {
	const secret = "correct\nhorse battery"
	redactor := redact.New(secret)
	for _, lines := range []string{"", "a\n", strings.Repeat("😀é\x00\"\\", 30_000), strings.Repeat(secret+" é", 10_000)} {
		whole := trace.Trace{Reply: secret, Lines: lines}
		whole.Say(trace.Text, "Done")
		want, wantErr := encode(whole, redactor)
		got, err := encodeTrace(&whole, redactor)
		if err != nil || wantErr != nil || !bytes.Equal(got, want) || bytes.Contains(got, []byte("horse")) {
			t.Errorf("%.20q: got %.200s (%v), want %.200s (%v)", lines, got, err, want, wantErr)
		}
	}
}
