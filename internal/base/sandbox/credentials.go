package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var credentialNames = []string{
	".ssh", ".aws", ".azure", ".gnupg", ".kube", ".netrc", ".pgpass", ".git-credentials",
	".env", ".envrc", ".npmrc", "npmrc", ".yarnrc.yml", ".pypirc", "pip.conf", ".condarc",
	"credentials", "credentials.toml", "credentials.json", ".credentials.json", "auth.json",
	"id_rsa", "id_ecdsa", "id_ed25519",
}

// IsCredential reports whether a file or a folder has a name under which tools keep secrets.
func IsCredential(path string) bool {
	name := filepath.Base(path)
	return slices.Contains(credentialNames, name) || strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env")
}

// Credentials returns the entries of a folder that IsCredential names.
func Credentials(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir) // dir may be a file
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if IsCredential(path) && !IsVirtualEnv(path) { // a virtual environment may be called .env
			paths = append(paths, path)
		}
	}
	return paths
}
