package yunikorn

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"quintet.dev/shared/outside"
)

const (
	listTimeout = 30 * time.Second
	// maxEntryBytes holds an application of about 40,000 pods.
	maxEntryBytes = 32 << 20
	maxListBytes  = 512 << 20
	maxEntries    = 200_000
	maxEventBytes = 1 << 20

	applicationEvent = 2
)

// Client calls one partition of one scheduler.
type Client struct {
	base      *url.URL
	partition string
	http      *http.Client
}

// NewClient checks the address, but does not call it.
func NewClient(address, partition string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery != "" {
		return nil, errors.New("--yunikorn-url must be an http or https URL with no query, such as http://yunikorn-service.yunikorn.svc:9080")
	}
	if partition == "" {
		return nil, errors.New("--yunikorn-partition must not be empty")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = listTimeout
	return &Client{base, partition, &http.Client{Transport: transport, CheckRedirect: outside.NoRedirect}}, nil
}

func (c *Client) open(ctx context.Context, path ...string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.JoinPath("ws", "v1").JoinPath(path...).String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.New(outside.Cause(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct {
		Message string `json:"message"`
	}
	// A proxy's refusal is not JSON, and its status then has to do.
	_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&refusal)
	return nil, fmt.Errorf("HTTP %d: %.200s", response.StatusCode, cmp.Or(refusal.Message, http.StatusText(response.StatusCode)))
}

// Runs returns every run that the scheduler remembers, by id and oldest first, in three calls.
func (c *Client) Runs(ctx context.Context) (map[string][]Run, error) {
	runs := map[string][]Run{}
	// In this order a run that ends meanwhile is seen twice rather than not at all.
	for _, list := range []string{"active", "completed", "rejected"} {
		if err := c.list(ctx, list, runs); err != nil {
			return nil, fmt.Errorf("listing %s applications of partition %s at %s: %w", list, c.partition, c.base.Host, err)
		}
	}
	for _, history := range runs {
		slices.SortStableFunc(history, func(a, b Run) int { return a.Began.Compare(b.Began) })
	}
	return runs, nil
}

func (c *Client) list(ctx context.Context, list string, into map[string][]Run) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	body, err := c.open(ctx, "partition", url.PathEscape(c.partition), "applications", list)
	if err != nil {
		return err
	}
	defer body.Close()
	return decodeList(body, into)
}

func decodeList(body io.Reader, into map[string][]Run) error {
	return outside.NewDecoder(body, maxEntryBytes).List("entries", maxEntries, func(decoder *json.Decoder) error {
		if decoder.InputOffset() > maxListBytes {
			return fmt.Errorf("the list is larger than %d MiB", maxListBytes>>20)
		}
		var entry wireApplication
		if err := decoder.Decode(&entry); err != nil {
			return err
		}
		if run := entry.run(); run.State != "" && run.State != stateExpired && len(entry.ID) <= maxTextBytes {
			into[entry.ID] = append(into[entry.ID], run)
		}
		return nil
	})
}

// Stream calls changed when the stream opens and at each event about an application, until the stream ends.
func (c *Client) Stream(ctx context.Context, changed func()) error {
	body, err := c.open(ctx, "events", "stream")
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		var event struct {
			Instance string `json:"InstanceUUID"`
			Type     int    `json:"type"`
		}
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return err
		}
		if event.Instance != "" || event.Type == applicationEvent {
			changed()
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}
