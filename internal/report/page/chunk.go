package page

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/segmentio/encoding/json"

	"github.com/keepcut/keepcut/internal/spec"
)

// chunkSize is how many trials' details are compressed together. The browser unpacks a chunk when one of them is opened.
const chunkSize = 32

// writeChunks writes the trials' details, holding only a few chunks at a time.
func writeChunks(w *bufio.Writer, r *reader, records []spec.Record) error {
	n := 0
	packers := make([]packer, 4*runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(records, chunkSize*len(packers)) {
		chunks := slices.Collect(slices.Chunk(batch, chunkSize))
		packed := make([][]byte, len(chunks))
		errs := make([]error, len(chunks))
		var wg sync.WaitGroup
		for i, chunk := range chunks {
			wg.Go(func() { packed[i], errs[i] = packers[i].pack(r, chunk) })
		}
		wg.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for _, data := range packed {
			fmt.Fprintf(w, `<script type="application/gzip" id="chunk-%d">`, n)
			_, _ = w.Write(data) // a bufio.Writer keeps its error, so the next write reports it
			if _, err := w.WriteString("</script>\n"); err != nil {
				return err
			}
			n++
		}
	}
	return nil
}

// A packer keeps its buffers from one chunk to the next.
type packer struct {
	zip    *gzip.Writer
	packed bytes.Buffer
	text   []byte
}

// pack returns a line of JSON for each trial, compressed and in base64. The result is valid until the next call.
func (p *packer) pack(r *reader, records []spec.Record) ([]byte, error) {
	if p.zip == nil {
		p.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	p.packed.Reset()
	p.zip.Reset(&p.packed)
	lines := json.NewEncoder(p.zip)
	lines.SetEscapeHTML(false)
	for _, record := range records {
		d, err := r.detail(record)
		if err == nil {
			err = lines.Encode(d)
		}
		if err != nil {
			return nil, fmt.Errorf("trial %d: %w", record.ID, err)
		}
	}
	err := p.zip.Close()
	p.text = base64.StdEncoding.AppendEncode(p.text[:0], p.packed.Bytes())
	return p.text, err
}
