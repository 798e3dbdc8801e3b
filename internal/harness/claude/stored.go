package claude

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// These files are in a trial's home.
const (
	credentialsFile = ".claude/.credentials.json"
	helperKeyFile   = ".claude/helper-key"
)

// accountLogin returns the user's claude.ai login, or nil. On macOS the CLI keeps
// it in the Keychain, and in the file only when the Keychain fails.
func accountLogin(host workspace.Env, system string) *logins.Login {
	const entry = "claudeAiOauth"
	layout := logins.Layout{
		Entries: []string{entry}, Access: "accessToken", Refresh: "refreshToken", Expires: "expiresAt",
		OnlyEntries: true, // the others are the user's logins to MCP servers
	}
	sources := []logins.Source{logins.File(filepath.Join(configDir(host), filepath.Base(credentialsFile)))}
	if system == "darwin" {
		sources = append([]logins.Source{keychainItem(host, "Claude Code-credentials")}, sources...)
	}
	for _, source := range sources {
		data, err := source.Read(context.Background())
		var stored map[string]json.RawMessage
		// A damaged login is returned too, so that Manager.CopyTo reports the damage.
		if err == nil && (json.Unmarshal(data, &stored) != nil || stored[entry] != nil) {
			return &logins.Login{Source: source, HomePath: credentialsFile, Layout: layout}
		}
	}
	return nil
}

// keychainItem names an item as the CLI does.
func keychainItem(host workspace.Env, service string) logins.Keychain {
	if dir := host["CLAUDE_CONFIG_DIR"]; dir != "" {
		sum := sha256.Sum256([]byte(norm.NFC.String(dir)))
		service += fmt.Sprintf("-%x", sum[:4])
	}
	account := host["USER"]
	if current, err := user.Current(); err == nil && account == "" {
		account = current.Username
	}
	if !regexp.MustCompile(`^[\w.-]+$`).MatchString(account) {
		account = "claude-code-user"
	}
	return logins.Keychain{Service: service, Account: account, LockDir: configDir(host), Env: host.List()}
}

// consoleKey returns the API key that a login to the Console has stored, or "".
func consoleKey(host workspace.Env, system string) string {
	if system == "darwin" {
		if key, err := keychainItem(host, "Claude Code").Read(context.Background()); err == nil {
			return string(key)
		}
	}
	var state struct{ PrimaryAPIKey string }
	data, _ := input.ReadBytes(filepath.Join(cmp.Or(host["CLAUDE_CONFIG_DIR"], host["HOME"]), ".claude.json")) // no file, no key
	_ = json.Unmarshal(data, &state)
	return state.PrimaryAPIKey
}

// helperLogin returns the key that the user's apiKeyHelper prints. keepcut runs
// the helper, which needs the user's own home, as often as the CLI would.
func helperLogin(host workspace.Env, helper string) *logins.Login {
	lifetime := 5 * time.Minute
	if ms, err := strconv.Atoi(host["CLAUDE_CODE_API_KEY_HELPER_TTL_MS"]); err == nil {
		lifetime = max(time.Duration(ms)*time.Millisecond, time.Second)
	}
	source := logins.Command{Name: "apiKeyHelper", Script: helper, Env: host.List(), Lifetime: lifetime}
	return &logins.Login{Source: source, HomePath: helperKeyFile}
}

// useStoredLogin sets up a CLI that has no key, so that it finds the user's stored login in the trial's home.
func useStoredLogin(l harness.Launch, in *harness.Invocation) {
	if login(l.Host).Stored == nil {
		if key := consoleKey(l.Host, runtime.GOOS); key != "" {
			in.Env["ANTHROPIC_API_KEY"] = key
		}
	} else if runtime.GOOS == "darwin" {
		hideKeychain(l, in)
	}
}

// hideKeychain makes the CLI keep its login in the file, where keepcut looks for a refresh.
func hideKeychain(l harness.Launch, in *harness.Invocation) {
	const itemNotFound = "#!/bin/sh\nexit 44\n"
	in.SetupFiles["no-keychain/security"] = spec.File{Data: []byte(itemNotFound), Executable: true}
	in.Env["PATH"] = filepath.Join(l.Setup, "no-keychain") + string(os.PathListSeparator) + l.Host["PATH"]
	// The CLI names Keychain items after this folder, so even the real security program would not find the user's item.
	in.Env["CLAUDE_CONFIG_DIR"] = filepath.Join(l.Home, filepath.Dir(credentialsFile))
}
