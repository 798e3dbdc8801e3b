package config

import (
	"net/url"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
)

type judgeFile struct {
	Via    input.Value `yaml:"via" holds:"text"`
	Model  string      `yaml:"model"`
	URL    string      `yaml:"url"`
	KeyEnv input.Value `yaml:"key_env" holds:"text"`
}

func (c *Config) readJudge(v input.Value) {
	var f judgeFile
	v.Decode(&f)
	routes := []string{spec.ViaAnthropic, spec.ViaOpenAI}
	for _, h := range registry.CLIs() {
		routes = append(routes, h.Name)
	}
	for _, custom := range c.Custom {
		routes = append(routes, custom.Name)
	}
	c.Judge = spec.Judge{Via: f.Via.OneOf("judge", routes...), Model: f.Model, URL: f.URL}
	if f.KeyEnv.Present() {
		c.Judge.KeyEnv = variableName(f.KeyEnv)
	}
	for _, key := range []string{"url", "key_env"} {
		if v.Key(key).Present() && !c.Judge.Direct() {
			v.Key(key).Faultf("%s is for an endpoint; set via to anthropic or openai", key)
		}
	}
	if f.URL != "" && !isURLWithoutSecrets(f.URL) {
		v.Key("url").
			Faultf("write a URL with no login in it and no query but api-version, as in https://api.example.com/v1; key_env names the key")
	}
}

// isURLWithoutSecrets reports whether address is an HTTP URL with no login, and no query other than api-version.
// The judge's URL is stored with every run, so it must not be able to hold a secret.
func isURLWithoutSecrets(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return false
	}
	query, err := url.ParseQuery(u.RawQuery)
	query.Del("api-version")
	return err == nil && len(query) == 0
}
