package ask

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A format is one kind of API. url and keyEnv are the defaults: the provider's own address, and its usual key.
type format struct {
	url, path, keyEnv string
	sign              func(h http.Header, key string)
	request           func(model string, q spec.Question) request
	answer            func(body []byte) (spec.Answer, error)
}

func formatOf(j spec.Judge) format {
	if j.Via == spec.ViaAnthropic {
		return format{
			url:     "https://api.anthropic.com",
			path:    "/messages",
			keyEnv:  "ANTHROPIC_API_KEY",
			sign:    signMessages,
			request: messagesRequest,
			answer:  messagesAnswer,
		}
	}
	return format{
		url:     "https://api.openai.com",
		path:    "/chat/completions",
		keyEnv:  "OPENAI_API_KEY",
		sign:    signChat,
		request: chatRequest,
		answer:  chatAnswer,
	}
}

type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens,omitempty"`
	System    string    `json:"system,omitempty"`
	Messages  []message `json:"messages"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

var errCut = errors.New("the answer was cut off at the model's output limit")

func signMessages(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

func messagesRequest(model string, q spec.Question) request {
	return request{Model: model, MaxTokens: 4096, System: q.System, Messages: []message{{"user", q.Prompt}}}
}

func messagesAnswer(body []byte) (spec.Answer, error) {
	var r struct {
		Model   string
		Stop    string `json:"stop_reason"`
		Content []struct{ Text string }
		Usage   *struct {
			Input      int `json:"input_tokens"`
			CacheRead  int `json:"cache_read_input_tokens"`
			CacheWrite int `json:"cache_creation_input_tokens"`
			Output     int `json:"output_tokens"`
		}
	}
	if err := json.Unmarshal(body, &r); err != nil {
		return spec.Answer{}, fmt.Errorf("the endpoint did not answer in the Messages format: %w", err)
	}
	a := spec.Answer{Model: r.Model}
	for _, block := range r.Content {
		a.Text += block.Text
	}
	if u := r.Usage; u != nil {
		a.Usage = &trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}
	}
	if r.Stop == "max_tokens" {
		return a, errCut
	}
	return a, nil
}

func signChat(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

// chatRequest sets no output limit, since servers disagree on the name of that field.
func chatRequest(model string, q spec.Question) request {
	r := request{Model: model, Messages: []message{{"system", q.System}, {"user", q.Prompt}}}
	if q.System == "" {
		r.Messages = r.Messages[1:]
	}
	return r
}

// chatContent is the text of an answer, which a server sends as a string or as a list of parts.
type chatContent string

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" { // other parts hold the model's reasoning
			*c += chatContent(part.Text)
		}
	}
	return nil
}

func chatAnswer(body []byte) (spec.Answer, error) {
	var r struct {
		Model   string
		Choices []struct {
			Message struct{ Content chatContent }
			Finish  string `json:"finish_reason"`
		}
		Usage *struct {
			Input   int `json:"prompt_tokens"`
			Output  int `json:"completion_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		}
	}
	if err := json.Unmarshal(body, &r); err != nil {
		return spec.Answer{}, fmt.Errorf("the endpoint did not answer in the Chat Completions format: %w", err)
	}
	a := spec.Answer{Model: r.Model}
	if u := r.Usage; u != nil {
		a.Usage = &trace.Usage{Input: u.Input - u.Details.Cached, CacheRead: u.Details.Cached, Output: u.Output}
	}
	if len(r.Choices) == 0 {
		return a, errors.New("the endpoint's reply holds no answer")
	}
	a.Text = string(r.Choices[0].Message.Content)
	if r.Choices[0].Finish == "length" {
		return a, errCut
	}
	return a, nil
}
