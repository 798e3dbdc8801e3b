package redact

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestString(t *testing.T) {
	const secret = `p@ss"word<1>-long`
	r := New(secret, "true", "")
	key := "sk-ant-" + strings.Repeat("x", 30)
	for text, want := range map[string]string{
		"a " + secret + " b":               "a [redacted] b",
		`{"k":"p@ss\"word<1>-long"}`:       `{"k":"[redacted]"}`,
		"?k=p%40ss%22word%3C1%3E-long":     "?k=[redacted]",
		"it is true":                       "it is true",
		"KEY=" + key + "\n":                "KEY=[redacted]\n",
		`"a\n` + key + `"`:                 `"a\n[redacted]"`,
		"ghp_" + strings.Repeat("a", 36):   "[redacted]",
		"risk-assessmentofthewholeproject": "risk-assessmentofthewholeproject",
		"-----BEGIN RSA " + "PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----!": "[redacted]!",
	} {
		if got := r.String(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, prefix := range []string{"", "u", "u:"} {
		if got := r.String(base64.StdEncoding.EncodeToString([]byte(prefix + secret + "\n"))); !strings.Contains(got, Mark) {
			t.Errorf("base64 after %q: got %q", prefix, got)
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	const (
		begin   = "-----BEGIN RSA " + "PRIVATE KEY-----"
		headers = "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n"
		body    = "ZHVtbXlLRVlCT0RZ"
		end     = "-----END RSA PRIVATE KEY-----"
	)
	encrypted := begin + "\n" + headers + "\n" + body + "\n" + end
	for name, key := range map[string]string{
		"encrypted":     encrypted,
		"cut short":     begin + "\n" + headers + "\n" + body,
		"with CRLF":     strings.ReplaceAll(encrypted, "\n", "\r\n"),
		"with numbers":  strings.ReplaceAll(encrypted, "\n", "\n     2→"),
		"from grep":     strings.ReplaceAll(encrypted, "\n", "\nmy-keys/id_rsa:2:"),
		"removed lines": strings.ReplaceAll(encrypted, "\n", "\n-"),
		"PKCS 8":        strings.ReplaceAll(begin+"\n"+body+"\n"+end, "RSA", "ENCRYPTED"),
		"PGP":           strings.NewReplacer("RSA", "PGP", "KEY-", "KEY BLOCK-").Replace(begin + "\nComment: a (b)\n\n" + body + "\n" + end),
		"PuTTY":         "Private-Lines: 1\n" + body,
	} {
		if got := New().String("(" + key + ")"); !strings.HasPrefix(got, "("+Mark) || strings.Contains(got, body) {
			t.Errorf("%s: got %q", name, got)
		}
		line, _ := json.Marshal([]string{key, "kept"})
		if got := string(New().Bytes(line)); got != `["[redacted]","kept"]` {
			t.Errorf("%s in JSON: got %s", name, got)
		}
	}
}

func TestPasswordsInURLs(t *testing.T) {
	for text, want := range map[string]string{
		"URL=postgres://app:pw@db.invalid/app\n":     "URL=postgres://app:[redacted]@db.invalid/app\n",
		"redis://:p@s:s#1@db and amqp://a:$ecret@mq": "redis://:[redacted]@db and amqp://a:[redacted]@mq",
		"smtp://me@mail.invalid:pw@mail.invalid":     "smtp://me@mail.invalid:[redacted]@mail.invalid",
		"jdbc:mysql://db/app?user=a&password=pw&x=1": "jdbc:mysql://db/app?user=a&password=[redacted]&x=1",
	} {
		if got := New().String(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"http://localhost:5173/@vite/client", "http://localhost:80?to=me@mail.invalid", "ssh://git@host:22/a", "http://[::1]:80,me@host",
		"postgres://app:${DB_PASSWORD}@db", "postgres://%s:%s@%s", `{"a":"http://host:80","b":"me@host"}`, `http://host:80\nme@host`,
		"connect(password=given)", "postgres://postgres:postgres@localhost/dev",
	} {
		if got := New().String(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestJSON(t *testing.T) {
	got := string(New("nonsense-key", "123456789").JSON([]byte(`{"a":"\u006eonsense-key","b":123456789,"c":"\nonsense-key","d":[1.5,true]}`)))
	if want := `{"a":"[redacted]","b":"[redacted]","c":"\nonsense-key","d":[1.5,true]}`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":"x\\nsecret-value\"","b":-1e5}`)
	r := New("secret-value", "12345678")
	f.Fuzz(func(t *testing.T, text string) {
		if out := r.JSON([]byte(text)); json.Valid([]byte(text)) && !json.Valid(out) {
			t.Errorf("%s became %s", text, out)
		}
	})
}

func TestNeedleIsContains(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(n int) (text string) {
		for range n {
			text += string("ab_A"[rng.IntN(4)])
		}
		return text
	}
	for range 20_000 {
		if hint, text := draw(1+rng.IntN(4)), draw(rng.IntN(12)); newNeedle(hint).in([]byte(text)) != strings.Contains(text, hint) {
			t.Fatalf("%q in %q", hint, text)
		}
	}
}

func TestAVariablesNameIsNoSecret(t *testing.T) {
	got := Likely(map[string]string{
		"A_TOKEN": "${GITHUB_TOKEN}", "Authorization": "Bearer ${user_config.key}", "B_TOKEN": "${B:-hunter2-hunter2}",
	})
	if len(got) != 1 || got[0] != "${B:-hunter2-hunter2}" {
		t.Errorf("got %q", got)
	}
}
