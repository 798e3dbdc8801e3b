package dsh

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/harness/logins"
)

// The records are laid out as dsh 0.2.1 stores them.
const credentials = `version: 1
refs:
  DEEPSEEK_API_KEY: made-up
records:
  llm-pi-ai/openai-codex:
    kind: grant
    payload: {type: oauth, access: old-access, refresh: old-refresh, expires: 5}
  other/device:
    kind: grant
    payload: text
`

func TestARefreshReachesTheUsersCredentials(t *testing.T) {
	dir := enter(t, values{"home/" + credentialsFile: credentials})
	login := configured(t, values{"dsh-home": "home"}).Login(nil)
	home := t.TempDir()
	copied, err := new(logins.Manager).CopyTo(t.Context(), *login.Stored, logins.Trial{Home: home})
	if err != nil {
		t.Fatal(err)
	}
	refreshed := strings.ReplaceAll(credentials, "old-", "new-")
	if err := os.WriteFile(filepath.Join(home, userDir, credentialsFile), []byte(refreshed), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := copied.Close(); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(filepath.Join(dir, "home", credentialsFile))
	if !strings.Contains(string(got), "new-refresh") || !strings.Contains(string(got), "made-up") {
		t.Errorf("%s: %v", got, err)
	}
}
