package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

const formatHTML = "html"

// writePage is the html format. The page redacts its text itself, and a second
// pass could take some of its base64 for a key.
func (a *app) writePage(w io.Writer, run *store.Run, doc *result.Document) error {
	if r, ok := w.(redacting); ok {
		w = r.w
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // little is kept, and all of every trace passes through
	return page.Write(w, run, doc, a.redactor)
}

// savePage writes a run's page into its folder, and returns its path.
func (a *app) savePage(run *store.Run, doc *result.Document) (string, error) {
	path := filepath.Join(run.Dir, page.File)
	return path, atomicfile.Stream(path, 0o600, func(w io.Writer) error { return a.writePage(w, run, doc) })
}

// openPage is report --open. asked is false if format is only the default.
func (a *app) openPage(format string, asked bool, output string, run *store.Run, doc *result.Document) (err error) {
	switch {
	case asked && format != formatHTML:
		return fmt.Errorf("--open shows the HTML page, not %s; leave one of the two out", format)
	case output == "-" || output == "/dev/stdout":
		return errors.New("--open needs a file; name one with --output, or leave that out")
	case output == "" && (doc.Converted || doc.Dir == ""): // its run's folder is about to go
		dir, err := os.MkdirTemp("", "keepcut-page-")
		if err != nil {
			return err
		}
		return a.openPage(format, asked, filepath.Join(dir, page.File), run, doc)
	case output == "":
		if output, err = a.savePage(run, doc); err != nil {
			return fmt.Errorf("%w; choose another place with --output", err)
		}
	default:
		if err := a.writeReport(formatHTML, output, run, doc); err != nil {
			return err
		}
	}
	if output, err = filepath.Abs(output); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, term.Plain(output))
	if err := browse(a.host["BROWSER"], output); err != nil {
		fmt.Fprintf(a.stderr, "%s; open the page yourself, or set BROWSER.\n", term.Plain(err.Error()))
	}
	return nil
}

// browse shows a file with the first command that works: those in browsers, and then the
// system's. By convention, colons part the commands and %s stands for the file.
func browse(browsers, path string) error {
	system := "xdg-open" // on Linux, open may be the command that starts a virtual terminal
	if runtime.GOOS == "darwin" {
		system = "open"
	}
	failure := errors.New("no browser was found")
	for _, command := range append(filepath.SplitList(browsers), system) {
		args := strings.Fields(command)
		if _, err := exec.LookPath(command); err == nil {
			args = []string{command} // its path may have spaces
		}
		if len(args) == 0 {
			continue
		}
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "%s") }); i > 0 {
			args[i] = strings.ReplaceAll(args[i], "%s", path)
		} else {
			args = append(args, path)
		}
		cmd := exec.Command(args[0], args[1:]...)
		if cmd.Start() != nil {
			continue
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case err := <-ended:
			if err == nil {
				return nil
			}
			failure = fmt.Errorf("%s failed (%w)", args[0], err)
		case <-time.After(time.Second): // it is the browser itself, and stays open
			return nil
		}
	}
	return failure
}
