package toolcache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// GoCacheArg is the first argument with which keepcut serves as Go's GOCACHEPROG.
// The others are the folders of build caches, of which only the first is written.
const GoCacheArg = "__gocache"

// Main serves Go's build cache and exits, if this process was started for that.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != GoCacheArg {
		return
	}
	if err := goCache(os.Args[2:]).serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "Go's build cache:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A goRequest and a goResponse are the messages that "go doc cmd/go/internal/cacheprog" describes.
type goRequest struct {
	ID       int64
	Command  string
	ActionID []byte
	OutputID []byte
	BodySize int64
}

type goResponse struct {
	ID            int64
	Err           string    `json:",omitempty"`
	KnownCommands []string  `json:",omitempty"`
	Miss          bool      `json:",omitempty"`
	OutputID      []byte    `json:",omitempty"`
	Size          int64     `json:",omitempty"`
	Time          time.Time `json:",omitzero"`
	DiskPath      string    `json:",omitempty"`
}

// A goCache is a list of folders, each laid out as Go's own build cache is.
// An entry is read from the first folder that has it. New entries go to the first folder.
type goCache []string

func (c goCache) serve(in io.Reader, out io.Writer) error {
	decoder := json.NewDecoder(in)
	encoder := json.NewEncoder(out)
	response := goResponse{KnownCommands: []string{"get", "put", "close"}}
	for {
		if err := encoder.Encode(response); err != nil {
			return err
		}
		var request goRequest
		var body []byte
		err := decoder.Decode(&request)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && request.BodySize > 0 {
			err = decoder.Decode(&body)
		}
		if err != nil {
			return err
		}
		response = c.answer(request, body)
		response.ID = request.ID
	}
}

func (c goCache) answer(request goRequest, body []byte) goResponse {
	switch request.Command {
	case "get":
		return c.get(request.ActionID)
	case "put":
		return c.put(request, body)
	}
	return goResponse{}
}

// goEntry is the format of an action's file: the action, its output, the output's size, and the time in nanoseconds.
const goEntry = "v1 %x %x %20d %20d\n"

// goFile returns the path of an action's file (kind "a") or of an output's (kind "d").
func goFile(dir string, id []byte, kind string) string {
	return filepath.Join(dir, fmt.Sprintf("%.1x", id), fmt.Sprintf("%x-%s", id, kind))
}

func (c goCache) get(action []byte) goResponse {
	for _, dir := range c {
		entry, err := os.ReadFile(goFile(dir, action, "a"))
		if err != nil {
			continue
		}
		var id, output []byte
		var size, nanoseconds int64
		if _, err := fmt.Sscanf(string(entry), goEntry, &id, &output, &size, &nanoseconds); err != nil {
			continue
		}
		// Go may have trimmed the output, or may be writing it now.
		file := goFile(dir, output, "d")
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() == size {
			return goResponse{OutputID: output, Size: size, Time: time.Unix(0, nanoseconds), DiskPath: file}
		}
	}
	return goResponse{Miss: true}
}

func (c goCache) put(request goRequest, body []byte) goResponse {
	file := goFile(c[0], request.OutputID, "d")
	entry := fmt.Appendf(nil, goEntry, request.ActionID, request.OutputID, len(body), time.Now().UnixNano())
	if err := errors.Join(replace(file, body), replace(goFile(c[0], request.ActionID, "a"), entry)); err != nil {
		return goResponse{Err: err.Error()}
	}
	return goResponse{DiskPath: file}
}

// replace writes a file so that another go command never reads a part of it. It does not wait for the disk.
func replace(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", file, os.Getpid())
	if err := os.WriteFile(partial, data, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, file)
}
