package outside

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Decoder reads a JSON reply of any length in bounded memory: one item of a list at a time.
type Decoder struct {
	*json.Decoder
	reader *itemReader
}

// NewDecoder fails on an item, or a stretch outside any list, of more than maxItemBytes.
func NewDecoder(body io.Reader, maxItemBytes int) Decoder {
	reader := &itemReader{source: body, limit: maxItemBytes, left: maxItemBytes}
	return Decoder{json.NewDecoder(reader), reader}
}

// List reads the list that comes next. decodeItem must decode exactly one value.
func (d Decoder) List(what string, maxItems int, decodeItem func(*json.Decoder) error) error {
	if token, err := d.Token(); err != nil || token != json.Delim('[') {
		return cmp.Or(err, fmt.Errorf("the %s are not a JSON list", what))
	}
	for count := 0; d.More(); count++ {
		if count == maxItems {
			return fmt.Errorf("there are more than %d %s", maxItems, what)
		}
		if err := decodeItem(d.Decoder); err != nil {
			return err
		}
		d.reader.left = d.reader.limit
	}
	// A reply that was cut short must not pass for a shorter list.
	_, err := d.Token()
	return err
}

type itemReader struct {
	source      io.Reader
	limit, left int
}

func (r *itemReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, fmt.Errorf("an item is larger than %g MiB", float64(r.limit)/(1<<20))
	}
	n, err := r.source.Read(p[:min(len(p), r.left)])
	r.left -= n
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.New(Cause(err))
	}
	return n, err
}
