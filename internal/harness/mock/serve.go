package mock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Serve serves the mocks on loopback until stop is called, and returns their servers by name.
// ctx limits the questions to a model.
func (s *Set) Serve(ctx context.Context) (servers map[string]spec.Server, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, fmt.Errorf("serve the mocks: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	servers = map[string]spec.Server{}
	mux := http.NewServeMux()
	byName := map[string]*mcp.Server{}
	closed := make(chan struct{})
	for _, m := range s.Mocks {
		if byName[m.Server] == nil {
			server := mcp.NewServer(&mcp.Implementation{Name: m.Server, Version: "1.0.0"}, nil)
			path := "/" + rand.Text() // unguessable, since other users can reach the port and a call may cost money
			contact := func(*http.Request) *mcp.Server {
				s.contacted.Store(m.Server, true)
				return server
			}
			mux.Handle(path, mcp.NewStreamableHTTPHandler(contact, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
			byName[m.Server] = server
			servers[m.Server] = spec.Server{Type: "http", URL: "http://" + listener.Addr().String() + path}
		}
		if m.Schema == nil {
			m.Schema = json.RawMessage(`{"type":"object","additionalProperties":true}`)
		}
		tool := &mcp.Tool{Name: m.Tool, Description: cmp.Or(m.Description, m.Tool), InputSchema: m.Schema}
		byName[m.Server].AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, stopped := s.answer(ctx, m, r.Params.Arguments)
			if stopped { // withhold the reply, or the agent could pay for another turn before it is stopped
				<-closed
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.Status != trace.OK}, nil
		})
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed
	return servers, func() {
		cancel()
		close(closed)
		_ = server.Close()
	}, nil
}

// Contacted reports whether a client has sent a request to the named server.
func (s *Set) Contacted(server string) bool {
	_, ok := s.contacted.Load(server)
	return ok
}
