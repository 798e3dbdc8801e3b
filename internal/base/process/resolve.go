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
		if isProgram && (i > 0 || info.Mode()&0o100 != 0) || i == 0 && strings.Contains(word, "/") {
			args[i] = filepath.Join(dir, word)
		}
	}
	return args
}
