package dsh

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// A row is an entry of a dsh patch. It either changes the plugin with its ID or inserts new plugins. Config replaces
// the plugin's whole configuration. dsh only warns of an ID that the profile lacks.
type row struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name,omitempty"`
	Disabled *bool  `json:"disabled,omitempty"`
	Config   any    `json:"config,omitempty"`
	Insert   []row  `json:"insert,omitempty"`
}

type modelConfig struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

type providerConfig struct {
	BaseURL     string      `json:"baseURL"`
	KeyVariable string      `json:"apiKeyEnv"`
	Retries     retryPolicy `json:"retryPolicy"`
}

type retryPolicy struct {
	Mode       string `json:"mode"`
	MaxRetries int    `json:"maxRetries"`
}

type webConfig struct {
	Search bool `json:"search"`
	Fetch  bool `json:"fetch"`
}

type personaConfig struct {
	Prefix string `json:"personaPrefix"`
	Suffix string `json:"personaSuffix"`
}

type serverConfig struct {
	Name      string            `json:"serverName"`
	Transport string            `json:"transport"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	URL       string            `json:"url,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	// Required keeps a trial from running without a server that failed to start.
	Required bool `json:"failOnStartupError"`
}

const (
	stockProvider = "deepseek-official"
	stockModel    = "deepseek-flash"
	personaRow    = "system-prompt"
)

// ownPatch returns the patch that carries out a launch. It is JSON, which is YAML too.
func (s *setup) ownPatch(l harness.Launch) ([]byte, error) {
	model, modelErr := s.modelChoice(l)
	persona, personaErr := s.persona(l)
	servers, serverErr := serverRows(l.Agent.MCP)
	// A title costs a request that the stream does not count.
	noTitle := []row{{ID: "session-title-llm", Disabled: new(true)}}
	data, err := json.Marshal(slices.Concat(noTitle, webRows(l.Stage.AllowedTools), s.loginRows(l), model, persona, servers))
	return data, errors.Join(modelErr, personaErr, serverErr, err)
}

// webRows withholds each web tool that a case does not ask for.
func webRows(allowed []string) []row {
	var web webConfig
	for _, rule := range allowed {
		tool, _, _ := strings.Cut(rule, "(")
		web.Search = web.Search || ownName(tool) == webSearch
		web.Fetch = web.Fetch || ownName(tool) == webFetch
	}
	if web.Search && web.Fetch {
		return nil
	}
	return []row{{ID: "tool-web", Config: web}}
}

// modelChoice selects a model, named MODEL or PROVIDER/MODEL.
func (s *setup) modelChoice(l harness.Launch) ([]row, error) {
	provider, model, qualified := strings.Cut(l.Model, "/")
	if !qualified {
		provider, model = stockProvider, l.Model
	}
	switch {
	case !qualified && model != "" && s.modelPatch != "":
		return nil, fmt.Errorf(
			"the model %s would replace the provider that --model-patch selects; name it as PROVIDER/%[1]s, or drop one of the two",
			model,
		)
	case l.Rehearsal != "":
		// Set the provider and its URL, since the profile or the arm's patch may have changed either.
		return []row{
			{ID: "agent-default-model", Config: modelConfig{Provider: stockProvider, Model: cmp.Or(model, stockModel)}},
			{ID: "llm-deepseek", Config: providerConfig{
				BaseURL:     l.Rehearsal,
				KeyVariable: keyVariable,
				Retries:     retryPolicy{Mode: "normal", MaxRetries: 0},
			}},
			{ID: "llm-pi-ai", Disabled: new(true)},
		}, nil
	case l.Model == "":
		return nil, nil
	}
	return []row{{ID: "agent-default-model", Config: modelConfig{Provider: provider, Model: model}}}, nil
}

// persona returns the row that appends the system prompt. A patch can only replace a row,
// so the row repeats the stock profile's own sentence.
func (s *setup) persona(l harness.Launch) ([]row, error) {
	switch prompt := l.Stage.SystemPrompt; {
	case prompt == "":
		return nil, nil
	case strings.Contains(prompt, "{{"):
		return nil, errors.New("dsh reads {{ in a system prompt as the start of a variable; reword the prompt")
	case strings.Contains(l.Agent.Patch, personaRow), bytes.Contains(s.modelRows, []byte(personaRow)):
		return nil, errors.New("a system prompt would replace the " + personaRow + " row of a dsh patch; put its text in that row")
	default:
		return []row{{ID: personaRow, Config: personaConfig{
			Prefix: "You are a coding agent powered by the {{model}} model.",
			Suffix: prompt,
		}}}, nil
	}
}

func serverRows(servers map[string]spec.Server) ([]row, error) {
	var rows []row
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server := servers[name]
		config := serverConfig{Name: strings.ReplaceAll(name, ".", "_"), Required: true}
		switch {
		case !regexp.MustCompile(`^[\w-]{1,32}$`).MatchString(config.Name):
			return nil, fmt.Errorf("MCP server %s: dsh takes a name of at most 32 letters, digits, dashes and underscores", name)
		case server.Command != "":
			config.Transport = "stdio"
			config.Command = server.Command
			config.Args = server.Args
			config.Env = server.Env
		case slices.Contains([]string{"", "http", "streamable-http"}, server.Type):
			config.Transport = "streamable-http"
			config.URL = server.URL
			config.Headers = server.Headers
		default:
			return nil, fmt.Errorf("MCP server %s: dsh has no %s transport; use a command, or the type http", name, server.Type)
		}
		rows = append(rows, row{Insert: []row{{ID: "keepcut-mcp-" + config.Name, Name: "@deepseek-ai/dsh-mcp-client", Config: config}}})
	}
	return rows, nil
}
