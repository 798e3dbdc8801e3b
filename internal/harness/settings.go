package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/joho/godotenv"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/workspace"
)

// ReadSettings returns a settings file without its byte order mark, or nil if there is no such file.
func ReadSettings(path string) ([]byte, error) {
	if !filepath.IsAbs(path) { // HOME is not set
		return nil, nil
	}
	data, err := input.ReadBytes(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return input.Clean(data), err
}

// ReadDotenv returns the variables in a .env file, and none if there is no such file.
func ReadDotenv(path string) (workspace.Env, error) {
	data, err := ReadSettings(path)
	if err != nil {
		return nil, err
	}
	env, err := godotenv.UnmarshalBytes(data)
	if err != nil {
		return nil, Malformed(path, "a list of NAME=value")
	}
	return env, nil
}

// PlainJSON takes out the comments and trailing commas that some CLIs allow in their settings.
func PlainJSON(data []byte) []byte {
	// Strings are matched first and put back, so that a // or a comma inside a string stays.
	const text = `("(?:[^"\\]|\\.)*")`
	data = regexp.MustCompile(text+`|//.*|(?s:/\*.*?\*/)`).ReplaceAll(data, []byte("$1"))
	return regexp.MustCompile(text+`|,\s*([}\]])`).ReplaceAll(data, []byte("$1$2"))
}

// Malformed returns the error for a settings file that cannot be parsed.
// It replaces the parser's own message, which could quote a secret.
func Malformed(path, format string) error {
	return fmt.Errorf("%s is not %s, so keepcut cannot tell where your key should go; correct the file", input.Display(path), format)
}
