package depot

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// unlistable is an S3 server whose policy lacks s3:ListBucket, so that a missing key is answered with 403.
type unlistable struct {
	objects   sync.Map
	writeOnly atomic.Bool
}

func (s *unlistable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, exists := s.objects.Load(r.URL.Path)
	switch {
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		s.objects.Store(r.URL.Path, body)
	case exists && !s.writeOnly.Load():
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = w.Write(stored.([]byte))
	default:
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
	}
}

func TestBucketThatCannotBeListed(t *testing.T) {
	s3 := &unlistable{}
	server := httptest.NewServer(s3)
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
	d, err := Open(t.Context(), "s3://bucket/runs")
	testkit.Check(t, err)
	testkit.Check(t, d.Put(t.Context(), "run/claims/1", []byte("1")))
	if _, err := d.Get(t.Context(), "run/claims/2"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing key gave %v, want fs.ErrNotExist", err)
	}

	s3.writeOnly.Store(true)
	if _, err := d.Get(t.Context(), "run/claims/1"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a key that may not be read gave %v, want an error that is not fs.ErrNotExist", err)
	}
	if _, err := Open(t.Context(), "s3://bucket/runs"); err == nil || !strings.Contains(err.Error(), "cannot be read") {
		t.Errorf("a bucket that may not be read opened with %v", err)
	}
}
