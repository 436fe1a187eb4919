package openstacklab

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// serve runs a handler until ctx ends, at an address that pods reach.
func (c *Cloud) serve(ctx context.Context, handler http.Handler) (address string, err error) {
	listener, err := c.lab.Engine.Listen(ctx, net.JoinHostPort(c.gateway, "0"))
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

// Proxy stands in front of all services until ctx ends, and returns its auth-url. Once OpenStack has
// answered a request, drop decides whether the caller loses its connection in place of the reply.
func (c *Cloud) Proxy(ctx context.Context, drop func(*http.Request) bool) (authURL string, err error) {
	var (
		renames []string
		address string
	)
	// Keystone is last, so that the catalog can name the others.
	for _, service := range []string{Nova, Neutron, Cinder, Glance, Keystone} {
		port, _, _ := strings.Cut(service, "/")
		catalog := strings.NewReplacer(renames...)
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.IP + port})
		proxy.Transport = c.transport()
		proxy.ModifyResponse = func(response *http.Response) error {
			body, err := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if response.StatusCode < http.StatusMultipleChoices && drop(response.Request) {
				panic(http.ErrAbortHandler)
			}
			body = []byte(catalog.Replace(string(body)))
			response.Body = io.NopCloser(bytes.NewReader(body))
			response.Header.Set("Content-Length", strconv.Itoa(len(body)))
			return err
		}
		// OpenStack finishes a request whose caller has died, so drop must hear of that one too.
		outliving := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy.ServeHTTP(w, r.WithContext(ctx)) })
		if address, err = c.serve(ctx, outliving); err != nil {
			return "", err
		}
		renames = append(renames, c.IP+port, address)
	}
	return "http://" + address + "/v3", nil
}
