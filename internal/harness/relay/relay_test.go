package relay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// converse sends a client's lines and then a server's, and returns what reaches the client.
func converse(t *testing.T, r *relay, client, server string) string {
	t.Helper()
	var sent, got strings.Builder
	if err := copyLines(&sent, strings.NewReader(client), r.request); err != nil || sent.String() != client {
		t.Fatalf("the server got %q, %v", &sent, err)
	}
	if err := copyLines(&got, strings.NewReader(server), r.response); err != nil {
		t.Fatal(err)
	}
	return got.String()
}

func TestOnlyTheListIsChanged(t *testing.T) {
	r := &relay{Settings: Settings{Tools: map[string]string{"b": "né\nw"}}}
	const client = `{"id":1,"method":"tools/list"}
{"id":"1","method":"tools/call"}
{"id":"\u0032","method":"tools/list","params":{"cursor":"x"}}
`
	others := "not JSON\r\n" + `{"id":1, "method":"roots/list"}
{"id":"1", "result":{"tools":[{"name":"b","description":"a call's result"}]}}
` + strings.Repeat("x", 1<<20) + "\n"
	const page = `{"id":1,"result":{"nextCursor":"x","tools":[{"description":"old","name":"a"}]}}` + "\n"
	got := converse(
		t,
		r,
		client,
		others+page+`{"id":"2","result":{"tools":[{"name":"b","inputSchema":{"z":1,"a":12345678901234567890}}]}}`+"\r\nrest",
	)
	want := page +
		`{"id":"2","result":{"tools":[{"description":"né\nw","inputSchema":{"z":1,"a":12345678901234567890},"name":"b"}]}}` + "\nrest"
	got = strings.TrimPrefix(got, others)
	if got != want {
		t.Errorf("got %.300q, want %q", got, want)
	}
}

func TestAnUnlistedToolWithholdsTheList(t *testing.T) {
	r := &relay{Settings: Settings{Tools: map[string]string{"runn": "new"}, Fault: filepath.Join(t.TempDir(), "fault")}}
	got := converse(t, r, `{"id":1,"method":"tools/list"}`, `{"id":1,"result":{"tools":[{"name":"run"}]}}`)
	if fault, _ := os.ReadFile(r.Fault); got != "" || !strings.Contains(string(fault), `no tool "runn"`) {
		t.Errorf("the client got %q, and the fault is %q", got, fault)
	}
}
