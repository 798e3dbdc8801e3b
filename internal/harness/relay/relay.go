// Package relay changes what an agent is told of an MCP server's tools. It
// is a relay in front of a stdio server, which passes everything else through.
package relay

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
)

// Arg starts the relay, as in `keepcut __describe SETTINGS COMMAND...`.
const Arg = "__describe"

// Settings are the content of a relay's file. In a file they stay out of the list of processes.
type Settings struct {
	// Tools holds descriptions by the server's own names for its tools.
	Tools map[string]string `json:"tools"`
	// Fault is the file in which to say that the server lacks one of them. The list
	// is then withheld, so that the agent can be stopped before it has cost anything.
	Fault string `json:"fault"`
}

// Main runs the relay and exits, if this process was started as one.
func Main() {
	if len(os.Args) < 4 || os.Args[1] != Arg {
		return
	}
	err := run(os.Args[2], os.Args[3:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(file string, command []string) error {
	r := &relay{}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &r.Settings); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	server := exec.Command(command[0], command[1:]...)
	server.Stderr = os.Stderr
	in, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = server.Process.Signal(s) // it may have ended
		}
	}()
	go func() {
		_ = copyLines(in, os.Stdin, r.request) // a server that reads no more says so by ending
		_ = in.Close()
	}()
	if err := copyLines(os.Stdout, out, r.response); err != nil {
		return errors.Join(err, server.Process.Kill())
	}
	return server.Wait()
}

// copyLines copies lines of any length, each as soon as it is whole.
func copyLines(to io.Writer, from io.Reader, change func([]byte) ([]byte, error)) error {
	for lines := bufio.NewReader(from); ; {
		line, readErr := lines.ReadBytes('\n')
		line, err := change(line)
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil {
			return readErr
		}
	}
}

type relay struct {
	Settings
	// asked holds the ids of the requests for tools that have no answer yet.
	asked sync.Map
	// listed names the tools on all pages so far.
	listed []string
}

// An object keeps the members that the relay does not know.
type object = map[string]json.RawMessage

// key makes one of the ways in which JSON can spell an id.
func key(id json.RawMessage) string {
	var value any
	_ = json.Unmarshal(id, &value) // a notification has none
	return fmt.Sprintf("%T %v", value, value)
}

func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s) // anything else is no text
	return s
}

func (r *relay) request(line []byte) ([]byte, error) {
	var message object
	if json.Unmarshal(line, &message) == nil && text(message["method"]) == "tools/list" {
		r.asked.Store(key(message["id"]), true)
	}
	return line, nil
}

// list returns the parts of a line that answers a request for tools.
func (r *relay) list(line []byte) (message, result object, tools []object, ok bool) {
	// The server's own requests have ids of their own.
	if len(r.Tools) == 0 || json.Unmarshal(line, &message) != nil || message["method"] != nil {
		return nil, nil, nil, false
	}
	_, asked := r.asked.LoadAndDelete(key(message["id"]))
	ok = asked && json.Unmarshal(message["result"], &result) == nil && json.Unmarshal(result["tools"], &tools) == nil
	return message, result, tools, ok
}

func (r *relay) response(line []byte) (_ []byte, err error) {
	message, result, tools, ok := r.list(line)
	if !ok {
		return line, nil
	}
	for _, tool := range tools {
		name := text(tool["name"])
		r.listed = append(r.listed, name)
		if r.Tools[name] != "" {
			tool["description"], _ = json.Marshal(r.Tools[name]) // a string always has a form
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Tools)) {
		if text(result["nextCursor"]) == "" && !slices.Contains(r.listed, name) {
			return nil, atomicfile.Write(r.Fault, fmt.Appendf(nil, "lists no tool %q; %s", name, input.Suggest(name, r.listed)), 0o600)
		}
	}
	if result["tools"], err = json.Marshal(tools); err != nil {
		return nil, err
	}
	if message["result"], err = json.Marshal(result); err != nil {
		return nil, err
	}
	line, err = json.Marshal(message)
	return append(line, '\n'), err
}
