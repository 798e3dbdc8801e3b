package page

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Browse shows a file in a browser. It tries the commands in browsers, and then the system's, until one works.
// browsers has the format of $BROWSER: commands separated by colons, in which %s stands for the file.
func Browse(browsers, path string) error {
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
		if err := cmd.Start(); err != nil {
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
		case <-time.After(time.Second): // the command is the browser itself, which stays open
			return nil
		}
	}
	return failure
}
