// Package relay replaces the descriptions of an MCP server's tools. The relay sits between the agent
// and a stdio server, and passes all other messages through unchanged.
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

// Settings configure a relay. They are passed in a file, which keeps them out of the list of processes.
type Settings struct {
	// Tools maps the server's own name for a tool to the tool's new description.
	Tools map[string]string `json:"tools"`
	// Fault is the file to which the relay writes an error if the server lacks one of the Tools. The relay then withholds
	// the list of tools, so that the agent can be stopped before it has cost anything.
	Fault string `json:"fault"`
}

// Main returns at once unless this process was started as a relay. In that case it runs the relay and exits.
func Main() {
	if len(os.Args) < 4 || os.Args[1] != Arg {
		return
	}
	err := run(os.Args[2], os.Args[3:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	}
	if err != nil {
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
	in, err := server.StdinPipe()
	if err != nil {
		return err
	}
	out, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := server.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = server.Process.Signal(s) // the server may have ended
		}
	}()
	go func() {
		_ = copyLines(in, os.Stdin, r.request) // a server that stops reading is noticed when it exits
		_ = in.Close()
	}()
	if err := copyLines(os.Stdout, out, r.response); err != nil {
		return errors.Join(err, server.Process.Kill())
	}
	return server.Wait()
}

// copyLines passes each line through change and writes the result, as soon as the line is complete. Lines may be of any length.
func copyLines(to io.Writer, from io.Reader, change func([]byte) ([]byte, error)) error {
	lines := bufio.NewReader(from)
	for {
		line, readErr := lines.ReadBytes('\n')
		line, err := change(line)
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

type relay struct {
	Settings
	// asked holds the ids of the tools/list requests that have not been answered yet.
	asked sync.Map
	// listed names the tools that the server has listed so far. A server may send its list in several pages.
	listed []string
}

// An object is a JSON object whose unknown members are preserved.
type object = map[string]json.RawMessage

// key returns a canonical form of a request's id, since JSON can spell the same value in several ways.
func key(id json.RawMessage) string {
	var value any
	_ = json.Unmarshal(id, &value) // a notification has no id
	return fmt.Sprintf("%T %v", value, value)
}

// text returns a JSON string's content, or "" for any other value.
func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s) // on an error, s stays empty
	return s
}

// request passes a client's message on, and remembers its id if the message asks for the list of tools.
func (r *relay) request(line []byte) ([]byte, error) {
	var message object
	if json.Unmarshal(line, &message) == nil && text(message["method"]) == "tools/list" {
		r.asked.Store(key(message["id"]), true)
	}
	return line, nil
}

// list decodes a line if the line answers a tools/list request. It returns three levels of the line: the whole message,
// the message's result, and the result's tools.
func (r *relay) list(line []byte) (message, result object, tools []object, ok bool) {
	// A message with a method is a request from the server, whose ids are unrelated to the client's.
	if len(r.Tools) == 0 || json.Unmarshal(line, &message) != nil || message["method"] != nil {
		return nil, nil, nil, false
	}
	_, asked := r.asked.LoadAndDelete(key(message["id"]))
	ok = asked && json.Unmarshal(message["result"], &result) == nil && json.Unmarshal(result["tools"], &tools) == nil
	return message, result, tools, ok
}

// response passes a server's message on, with the new descriptions if the message lists tools.
func (r *relay) response(line []byte) (_ []byte, err error) {
	message, result, tools, ok := r.list(line)
	if !ok {
		return line, nil
	}
	for _, tool := range tools {
		name := text(tool["name"])
		r.listed = append(r.listed, name)
		if r.Tools[name] != "" {
			tool["description"], _ = json.Marshal(r.Tools[name]) // encoding a string cannot fail
		}
	}
	lastPage := text(result["nextCursor"]) == ""
	for _, name := range slices.Sorted(maps.Keys(r.Tools)) {
		if lastPage && !slices.Contains(r.listed, name) {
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
