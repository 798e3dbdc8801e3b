package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
)

const (
	boardOpening = `# Probe results — benchmark scoreboard

Written by ` + "`keepcut probe`" + `. Each probe has one row, which its latest run replaces, so the history is in git.
Exit code 0 is PASS, 1 is REGRESSION, 2 is SKIPPED, 124 is TIMEOUT, and any other is ERROR.
SKIPPED is left out of the pass rate.

`
	boardHead    = "| probe | tier | last-run (UTC) | status | source |\n|-------|------|----------------|--------|--------|\n"
	boardClosing = "\n<!-- benchmark: pass-rate = PASS / (PASS + REGRESSION + TIMEOUT); SKIPPED excluded -->\n"
	// passedNote is written below the table for each SKIPPED probe whose last real result was PASS. If the probe fails later,
	// the note makes that failure a regression.
	passedNote = "<!-- keepcut schema 1: passed before it was skipped: %s -->\n"
)

// A board is the scoreboard, RESULTS.md: a Markdown table with each probe's latest status.
type board struct {
	// before and after hold what people have written above and below the table, which is kept.
	before, after string
	// rows is indexed by rowKey(id).
	rows map[string]row
	crlf bool
	// data is the file as it was read, and written is its modification time.
	data    []byte
	written time.Time
}

// A row holds its cells as Markdown.
type row struct {
	id, tier, when string
	status         Status
	source         string
	// passed means that the last status other than Skipped was Pass.
	passed bool
}

// Older runners left pipes unescaped, in the tier too, so a row is found by its time and status.
var (
	rowPattern = pattern.Lazy(
		`^\|((?:\\\||[^|])*)\|(.*?)\|\s*(\d{4}-\d\d-\d\d[^|]*|[—-]?)\s*\|\s*(PASS|REGRESSION|SKIPPED|TIMEOUT|ERROR|\(not run\))\s*\|(.*?)$`,
	)
	headLine   = pattern.Lazy(`^\|\s*probe\s*\|\s*tier\s*\|`)
	notePassed = pattern.Lazy(`^<!-- keepcut schema \d+: passed before it was skipped: (\S+) -->$`)
)

// rowKey returns the key of a probe's row in board.rows.
func rowKey(id string) string { return norm.NFC.String(cell(id)) }

// Board returns the path of the scoreboard.
func (s Suite) Board() string { return filepath.Join(s.Dir, "RESULTS.md") }

// readBoard reads the scoreboard. earlier is a board that was read before, or nil; it is returned if the file has not changed.
func (s Suite) readBoard(earlier *board) (*board, error) {
	data, err := input.ReadBytes(s.Board())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if earlier != nil && bytes.Equal(data, earlier.data) {
		return earlier, nil
	}
	b := &board{data: data, rows: make(map[string]row, bytes.Count(data, []byte("\n"))), crlf: bytes.Contains(data, []byte("|\r\n"))}
	if info, err := os.Stat(s.Board()); err == nil {
		b.written = info.ModTime()
	}
	// Older runners copied the CR of a script's header line into its cell.
	text := string(input.Clean(bytes.ReplaceAll(data, []byte("\r |"), []byte(" |"))))
	var before, after strings.Builder
	var passed []string
	begun := false // the table has started
	inTable := false
	n := 0
	for line := range strings.Lines(text) {
		n++
		trimmed := strings.TrimSpace(line)
		r, isRow := parseRow(trimmed)
		isHead := !begun && headLine().MatchString(trimmed)
		isRule := inTable && trimmed != "" && strings.Trim(trimmed, "|-: ") == ""
		switch {
		case isRow:
			if _, again := b.rows[norm.NFC.String(r.id)]; !again {
				b.rows[norm.NFC.String(r.id)] = r
			}
			begun, inTable = true, true
		case strings.HasPrefix(line, "<<<<<<< "):
			return nil, fmt.Errorf("%s:%d: a merge conflict; keep either side, and run the probes again", input.Display(s.Board()), n)
		case isHead, isRule:
			begun, inTable = true, true
		case inTable && strings.HasPrefix(trimmed, "|"):
			return nil, fmt.Errorf(
				"%s:%d: this row has no time and status that can be read, so a regression could be missed; correct it or remove it",
				input.Display(s.Board()),
				n,
			)
		case notePassed().MatchString(trimmed):
			id, _ := url.QueryUnescape(notePassed().FindStringSubmatch(trimmed)[1]) // a damaged note names no row
			passed = append(passed, id)
		case begun:
			inTable = false
			after.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		default:
			before.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, id := range passed {
		if r := b.rows[id]; r.status == Skipped {
			r.passed = true
			b.rows[id] = r
		}
	}
	b.before = before.String()
	b.after = after.String()
	if strings.TrimSpace(b.before) == "" {
		b.before = boardOpening
	}
	if !strings.HasSuffix(b.before, "\n\n") {
		b.before += "\n"
	}
	b.after = cmp.Or(b.after, boardClosing)
	return b, nil
}

func parseRow(line string) (row, bool) {
	if !strings.HasPrefix(line, "|") {
		return row{}, false
	}
	// Nearly every row can simply be split at its pipes. The regular expression would be slow on thousands of rows.
	cells := strings.Split(strings.TrimSuffix(line[1:], "|"), "|")
	if len(cells) != 5 || strings.Contains(line, `\`) {
		m := rowPattern().FindStringSubmatch(line)
		if m == nil {
			return row{}, false
		}
		cells = []string{m[1], m[2], m[3], m[4], strings.TrimSuffix(m[5], "|")}
	}
	for i, c := range cells {
		cells[i] = escapePipes(strings.TrimSpace(c))
	}
	status := Status(cells[3])
	known := status == Pass || status == Skipped || status == NotRun || status.Red()
	return row{id: cells[0], tier: cells[1], when: cells[2], status: status, source: cells[4], passed: status == Pass}, known
}

// escapePipes escapes the pipes that are not escaped yet.
func escapePipes(markdown string) string {
	if !strings.Contains(markdown, "|") {
		return markdown
	}
	return strings.ReplaceAll(strings.ReplaceAll(markdown, `\|`, "|"), "|", `\|`)
}

var markup = pattern.Lazy("`[^`]*`|\\\\?<[A-Za-z/!?]|!\\[")

// cell escapes the text of a script's header for a table cell, so that the text cannot start HTML or an image.
func cell(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
	if strings.ContainsAny(text, "<!") {
		text = markup().ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '`' { // a code span needs no escaping
				return found
			}
			return strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`).Replace(found)
		})
	}
	return escapePipes(strings.TrimSpace(text))
}

func (b *board) bytes() []byte {
	var table, notes strings.Builder
	// Sort the rows by the scripts' file names, which is the order in which the probes run.
	files := make([]string, 0, len(b.rows))
	for id := range b.rows {
		files = append(files, id+".sh")
	}
	slices.Sort(files)
	table.Grow(len(b.data))
	for _, file := range files {
		id := strings.TrimSuffix(file, ".sh")
		r := b.rows[id]
		table.WriteString("| " + r.id + " | " + r.tier + " | " + r.when + " | " + string(r.status) + " | " + r.source + " |\n")
		if r.status == Skipped && r.passed {
			fmt.Fprintf(&notes, passedNote, url.QueryEscape(id))
		}
	}
	text := b.before + boardHead + table.String() + b.after + notes.String()
	if b.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text)
}

// writeBoard replaces the scoreboard, following a symbolic link. Only a holder of the suite's lock may call it.
func (s Suite) writeBoard(b *board) error {
	path := s.Board()
	mode := fs.FileMode(0o644)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.WriteLocked(path, b.bytes(), mode)
}
