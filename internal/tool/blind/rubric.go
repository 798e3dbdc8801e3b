package blind

import (
	"fmt"
	"os"
	"strings"

	"github.com/keepcut/keepcut/internal/base/redact"
)

const maxRubricBytes = 20_000

// ReadRubric reads the file that --rubric names, with secrets redacted. It returns "" if path is "".
func ReadRubric(path string, redactor *redact.Redactor) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("--rubric: %w", err)
	}
	text := strings.TrimSpace(strings.ToValidUTF8(string(data), "\uFFFD"))
	if text == "" || len(text) > maxRubricBytes {
		return "", fmt.Errorf("--rubric: %s must say what earns 0, 1 and 2, in up to %d bytes", path, maxRubricBytes)
	}
	return redactor.String(text), nil
}
