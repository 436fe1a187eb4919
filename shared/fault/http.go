package fault

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"quintet.dev/shared/testenv"
)

// objectPath matches the part of a path that names one object, without a subresource.
var objectPath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+/(?:namespaces/[^/]+/)?[^/]+/[^/]+`)

// detach returns a request that outlives its sender, as one does that has left the machine.
func detach(r *http.Request) (*http.Request, error) {
	sent := r.Clone(context.WithoutCancel(r.Context()))
	if r.Body == nil {
		return sent, nil
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	sent.Body = io.NopCloser(bytes.NewReader(body))
	return sent, err
}

// touch gives the object that a request writes to a new version. Another key might flow on to a pod template.
func touch(env *testenv.Env, r *http.Request) bool {
	admin, err := discovery.NewDiscoveryClientForConfig(env.Config)
	if err != nil || r.Method == http.MethodPost {
		return false
	}
	return admin.RESTClient().Patch(types.MergePatchType).AbsPath(objectPath.FindString(r.URL.Path)).
		Body([]byte(`{"metadata": {"annotations": {"quintet.dev/touched": "true"}}}`)).Do(r.Context()).Error() == nil
}

func (i *Injector) transport(env *testenv.Env, next http.RoundTripper) http.RoundTripper {
	return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		if !testenv.IsWrite(r) {
			return next.RoundTrip(r)
		}
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		sent, err := detach(r)
		if err != nil {
			return nil, err
		}
		var (
			response *http.Response
			failure  error
			injected = make(chan error, 1)
		)
		go func() {
			//nolint:bodyclose // It is read into memory, since nobody may be left to close it.
			injected <- i.write(r.Method+" "+r.URL.Path, func() { response, failure = buffered(next.RoundTrip(sent)) }, func() bool { return touch(env, sent) })
		}()
		select {
		case <-r.Context().Done():
			return nil, r.Context().Err()
		case err := <-injected:
			if err != nil {
				return nil, err
			}
			return response, failure
		}
	})
}

func buffered(response *http.Response, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// Handler wraps the stand-in for an outside system, whose writes then count like the API server's.
func (i *Injector) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			next.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		sent, err := detach(r)
		if err != nil || i.Write(r.Method+" "+r.URL.Path, func() { next.ServeHTTP(reply, sent) }) != nil {
			panic(http.ErrAbortHandler)
		}
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}
