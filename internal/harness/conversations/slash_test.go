package conversations_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/conversations"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestSlashCommands(t *testing.T) {
	const user = `{"type":"user","sessionId":"s","cwd":"/repo","message":{"role":"user","content":`
	const log = user + `"<command-message>review</command-message>\n<command-name>/review</command-name>"}}
` + user + `"Why does it print <command-name>/quoted</command-name>?"}}
{"type":"assistant","sessionId":"s","message":{"id":"m","model":"a","content":[{"type":"text","text":"Done."}]}}
`
	dir := t.TempDir()
	file := filepath.Join(dir, "s.jsonl")
	testkit.Check(t, os.WriteFile(file, []byte(log), 0o644))
	var got []string
	options := conversations.Options{Paths: []string{file}, Repository: dir}
	_, err := conversations.Read(t.Context(), options, func(c *trace.Trace) { got = c.Saved.SlashCommands })
	testkit.Check(t, err)
	if !slices.Equal(got, []string{"review"}) {
		t.Errorf("got %q, want only review", got)
	}
}
