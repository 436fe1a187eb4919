package outside

import (
	"encoding/json"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

var reset = &net.OpError{Op: "read", Source: &net.TCPAddr{Port: 54321}, Err: syscall.ECONNRESET}

func TestCauseNamesNeitherURLNorPort(t *testing.T) {
	for want, err := range map[string]error{
		"connection reset by peer":       reset,
		"the host name does not resolve": &net.DNSError{Name: "host"},
		"the connection ended early":     io.ErrUnexpectedEOF,
		"no usable reply":                assert.AnError,
	} {
		assert.Equal(t, want, Cause(&url.Error{Op: "Get", URL: "https://host/token", Err: err}))
	}
}

func TestAListIsReadWholeOrRefused(t *testing.T) {
	read := func(body io.Reader) error {
		return NewDecoder(body, 8).List("names", 3, func(decoder *json.Decoder) error {
			return decoder.Decode(new(string))
		})
	}
	err := read(strings.NewReader(`["one","two","six"]`))
	assert.NoError(t, err, "the limit is for each item")
	for body, says := range map[string]string{
		`{}`:                        "not a JSON list",
		`["a","b"`:                  "EOF",
		`["a","b","c","d"]`:         "more than 3 names",
		`["a","far above a limit"]`: "an item is larger than",
	} {
		err := read(strings.NewReader(body))
		assert.ErrorContains(t, err, says, body)
	}
	err = read(io.MultiReader(strings.NewReader(`["a",`), iotest.ErrReader(reset)))
	assert.EqualError(t, err, "connection reset by peer")
}
