package store

import (
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// FolderName escapes the name of a case, an arm or a harness for use as one element of a path.
// Different names give different results.
func FolderName(name string) string {
	const longest = 200
	name = strings.NewReplacer("%", "%25", "/", "%2F").Replace(name)
	if strings.HasPrefix(name, ".") {
		name = "%2E" + name[1:]
	}
	if len(name) > longest {
		return strings.ToValidUTF8(name[:longest], "") + "-" + string(spec.Hash([]byte(name)))[:12]
	}
	return name
}
