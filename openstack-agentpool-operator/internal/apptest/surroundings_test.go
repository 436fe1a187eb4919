package apptest

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
)

func TestAPoolDeletedAsAnOrphanLeavesItsHosts(t *testing.T) {
	for _, collected := range []bool{false, true} {
		t.Run(fmt.Sprint("the garbage collector came first: ", collected), func(t *testing.T) {
			w := begin(t)
			h := w.ready("a")
			w.operator.Stop()
			w.must(env.Client.Delete(t.Context(), w.pool, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
			want := []string{metav1.FinalizerOrphanDependents}
			if collected {
				await.Edit(t, env.Client, h, func() { h.OwnerReferences = nil })
				await.Edit(t, env.Client, w.pool, func() { w.pool.Finalizers = []string{v1alpha1.Finalizer} })
				w.start().gone(w.pool)
			} else {
				w.start()
				await.Object(t, env.Client, w.pool, func() error { return await.Equal(want, w.pool.Finalizers) })
			}
			w.operator.RequireSettled(t, h)
			assert.Nil(t, h.DeletionTimestamp)
			assert.Equal(t, oneHost, w.cloud.Census())
		})
	}
}

func TestAnImageGoesWithItsLastHostAlsoWithoutItsConfigMap(t *testing.T) {
	w := begin(t)
	a, b := w.ready("a"), w.ready("b")
	w.delete(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: a.Status.ImageCacheName}})
	w.remove("a")
	w.gone(a)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.scaleToZero("b", b)
}

func TestTheImageServiceIsTrustedOnlyWithItsCA(t *testing.T) {
	w := begin(t)
	service := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "ISO") }))
	t.Cleanup(service.Close)
	w.operator.Stop()
	w.patch("InfraEnv", "discovery", "status: {isoDownloadURL: %q}", service.URL+"/full.iso")
	h := w.start().demand("a")
	assert.Contains(t, w.reason(h, v1alpha1.ReasonISODownloadFailed), "certificate is not trusted")

	w.operator.Stop()
	w.config.ISOCA = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(w.config.ISOCA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw}), 0o600))
	w.scaleToZero("a", w.start().install("a", h))
}
