package gemini

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
)

// acknowledgmentsFile records, in the home, the subagents of each project that the user has enabled.
const acknowledgmentsFile = ".gemini/acknowledgments/agents.json"

// isSelfContained reports whether a file defines a subagent that is only a prompt.
// A remote subagent reaches another host, and one with servers starts programs.
func isSelfContained(data []byte) bool {
	front := input.Parse("agent.md", data).Root
	if front.Key("name").Text() == "" || front.Key("description").Text() == "" || front.Key("kind").Text() == "remote" {
		return false
	}
	for _, key := range []string{"agent_card_url", "agent_card_json", "mcp_servers", "mcpServers"} {
		if front.Key(key).Present() {
			return false
		}
	}
	return true
}

// acknowledgments enables the workspace's self-contained subagents, as a user does once when the CLI asks.
// It returns nil if there are none.
func acknowledgments(work string) ([]byte, error) {
	dir := filepath.Join(work, agentsDir)
	entries, _ := os.ReadDir(dir) // most workspaces have no such folder
	hashes := map[string]string{}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		data, err := input.ReadBytes(filepath.Join(dir, entry.Name()))
		if err != nil || !isSelfContained(data) {
			continue
		}
		name := input.Parse("agent.md", data).Root.Key("name").Text()
		sum := sha256.Sum256(data)
		hashes[name] = hex.EncodeToString(sum[:])
	}
	if len(hashes) == 0 {
		return nil, nil
	}
	return json.Marshal(map[string]map[string]string{work: hashes})
}
