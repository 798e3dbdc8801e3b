package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Resolve makes absolute the words of a command that name a file under dir,
// since the command will run somewhere else.
func Resolve(dir string, command []string) []string {
	args := slices.Clone(command)
	for i, word := range command {
		if filepath.IsAbs(word) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, word))
		isProgram := err == nil && info.Mode().IsRegular() && !strings.EqualFold(filepath.Ext(word), ".md")
		isFirst := i == 0
		// The first word may also be a name in PATH, so only a slash or an executable file makes it a path.
		isPath := isProgram
		if isFirst {
			isPath = strings.Contains(word, "/") || isProgram && info.Mode()&0o100 != 0
		}
		if isPath {
			args[i] = filepath.Join(dir, word)
		}
	}
	return args
}
