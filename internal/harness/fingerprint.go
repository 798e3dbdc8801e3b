package harness

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Fingerprint identifies a user's own command without starting it, and stands in for a version. It hashes the command
// as written, the name of its stream, the program and the input files among its arguments.
// resolved is the command with the project's paths made absolute.
func Fingerprint(program, stream string, command, resolved []string) (string, error) {
	files := []string{program}
	for i := 1; i < len(resolved); i++ {
		if isInputFile(command[i], resolved[i]) {
			files = append(files, resolved[i])
		}
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", command, stream)
	for _, name := range files {
		if err := copyFile(hash, name); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)[:6]), nil
}

// isInputFile reports whether an argument names a file that is part of the command. A path that the user
// wrote as absolute may be the command's output, so it counts only if the file is executable or a script.
func isInputFile(written, resolved string) bool {
	info, err := os.Stat(resolved)
	if err != nil || !filepath.IsAbs(resolved) || !info.Mode().IsRegular() {
		return false
	}
	inProject := written != resolved
	executable := info.Mode()&0o100 != 0
	return inProject || executable || isScript(resolved)
}

func isScript(name string) bool {
	return slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"}, filepath.Ext(name))
}

func copyFile(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
