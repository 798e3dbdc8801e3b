package nushell

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrMissing is wrapped by the error of a Parser that finds no Nushell.
var ErrMissing = errors.New("nu is not in PATH")

// timeLimit bounds the parsing of one text.
const timeLimit = 5 * time.Second

// A span is a range of bytes in the text that was parsed.
type span struct{ Start, End int }

// UnmarshalJSON accepts the huge offsets that Nushell gives to anything before the text. They are negative numbers that have
// wrapped round, and become negative again here.
func (s *span) UnmarshalJSON(data []byte) error {
	var unsigned struct{ Start, End uint64 }
	err := json.Unmarshal(data, &unsigned)
	s.Start = int(int64(unsigned.Start))
	s.End = int(int64(unsigned.End))
	return err
}

func (s span) holds(offset int) bool { return s.Start <= offset && offset < s.End }

// A token is a piece of the text, as `nu --ide-ast` lists it. Shape is Nushell's word for the kind of token, with the prefix
// "shape_" removed: "internalcall" names a Nushell command, "external" names a program, and "garbage" is text that did not parse.
type token struct {
	Shape, Content string
	Span           span
}

// A diagnostic is an error that `nu --ide-check` found in the text.
type diagnostic struct {
	Type, Message string
	Span          span
}

func (p Parser) getenv(name string) string {
	if p.Env == nil {
		return os.Getenv(name)
	}
	for _, entry := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// findNu returns the path of nu. It skips relative folders in PATH, where the agent could have put its own nu.
func (p Parser) findNu() (string, error) {
	for _, dir := range filepath.SplitList(p.getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if nu, err := exec.LookPath(filepath.Join(dir, "nu")); err == nil {
			return nu, nil
		}
	}
	return "", fmt.Errorf("%w; install Nushell from https://www.nushell.sh", ErrMissing)
}

// parse has Nushell parse text, without running it.
func (p Parser) parse(ctx context.Context, text string) ([]token, []diagnostic, error) {
	nu, err := p.findNu()
	if err != nil {
		return nil, nil, err
	}
	path, err := p.saveTemp(text)
	if err != nil {
		return nil, nil, fmt.Errorf("save the command for nu: %w", err)
	}
	defer os.Remove(path)

	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("no answer in %v", timeLimit))
	defer cancel()
	flags := []string{"--no-config-file"}
	if !mayNeedLibrary(text) {
		flags = append(flags, "--no-std-lib")
	}
	var (
		wg       sync.WaitGroup
		checked  []byte
		checkErr error
	)
	wg.Go(func() { checked, checkErr = p.run(ctx, nu, flags, "--ide-check", "100", path) })
	ast, err := p.run(ctx, nu, flags, "--ide-ast", path)
	wg.Wait()
	if err != nil {
		return nil, nil, err
	}
	if checkErr != nil {
		return nil, nil, checkErr
	}

	return decodeOutput(text, ast, checked)
}

// saveTemp writes text to a temporary file, and returns the file's absolute path.
func (p Parser) saveTemp(text string) (string, error) {
	file, err := os.CreateTemp(p.getenv("TMPDIR"), "keepcut-*.nu")
	if err != nil {
		return "", err
	}
	_, writeErr := file.WriteString(text)
	closeErr := file.Close()
	path, absErr := filepath.Abs(file.Name())
	if err := errors.Join(writeErr, absErr, closeErr); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return path, nil
}

// decodeOutput reads what --ide-ast and --ide-check printed, and keeps the entries that lie within text.
func decodeOutput(text string, ast, checked []byte) ([]token, []diagnostic, error) {
	var tokens []token
	if err := json.Unmarshal(ast, &tokens); err != nil {
		return nil, nil, fmt.Errorf("nu --ide-ast printed no list of tokens: %w", err)
	}
	var diagnostics []diagnostic
	for line := range bytes.Lines(bytes.TrimSpace(checked)) {
		var d diagnostic
		if err := json.Unmarshal(line, &d); err != nil {
			return nil, nil, fmt.Errorf("nu --ide-check printed a line that is not JSON: %w", err)
		}
		if d.Type == "diagnostic" && within(d.Span, text) {
			diagnostics = append(diagnostics, d)
		}
	}
	// An alias from a module brings tokens of another file.
	tokens = slices.DeleteFunc(tokens, func(t token) bool {
		return !within(t.Span, text) || text[t.Span.Start:t.Span.End] != t.Content
	})
	for i := range tokens {
		tokens[i].Shape = strings.TrimPrefix(tokens[i].Shape, "shape_")
	}
	return tokens, diagnostics, nil
}

// mayNeedLibrary reports whether text could import from the standard library or
// call its prelude. Loading the library takes more than half of nu's time.
func mayNeedLibrary(text string) bool {
	return slices.ContainsFunc([]string{"use", "source", "pwd", "banner"}, func(s string) bool { return strings.Contains(text, s) })
}

func within(s span, text string) bool {
	return 0 <= s.Start && s.Start <= s.End && s.End <= len(text)
}

func (p Parser) run(ctx context.Context, nu string, flags []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, nu, slices.Concat(flags, args)...)
	cmd.Env = p.Env
	cmd.Dir = p.Dir
	cmd.WaitDelay = time.Second
	killAsGroup(cmd)
	out, err := cmd.Output()
	if err == nil {
		return out, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = fmt.Errorf("%w: %q", err, first)
	}
	return nil, fmt.Errorf("nu %s: %w", args[0], err)
}
