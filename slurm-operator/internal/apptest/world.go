// Package apptest runs the whole operator in a test, against a real API server and
// stand-ins for slurmrestd and the kubelets.
package apptest

import (
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/app"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

// The contents of the Secret "keys".
const (
	SlurmKey = "marker-slurm-key-0123456789"
	JWTKey   = "marker-jwt-key-0123456789"
)

// EnvConfig is for testenv.Main in a package two folders below the module.
func EnvConfig() testenv.Config {
	return testenv.Config{Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/slurm-operator"}
}

// World is one test's namespace, which holds the Secret "keys".
type World struct {
	T         testing.TB
	Env       *testenv.Env
	Client    client.WithWatch
	Namespace string
	Slurm     *slurmtest.Cluster
	Kubelet   *Kubelet
	// Config may be changed before Start.
	Config   *app.Config
	Operator *testenv.Operator
}

// New prepares a World. The wrappers go around the stand-in for slurmrestd.
func New(t testing.TB, env *testenv.Env, wrappers ...func(http.Handler) http.Handler) *World {
	t.Helper()
	return NewIn(t, env, env.Namespace(t), wrappers...)
}

// NewIn is New for a namespace that exists.
func NewIn(t testing.TB, env *testenv.Env, namespace string, wrappers ...func(http.Handler) http.Handler) *World {
	t.Helper()
	w := &World{T: t, Env: env, Client: env.Client, Namespace: namespace, Slurm: slurmtest.New([]byte(JWTKey)), Config: app.DefaultConfig()}
	var handler http.Handler = w.Slurm
	for _, wrap := range wrappers {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	w.Config.RestURL = server.URL
	w.Config.Pace = slurm.Pace{AtRest: 250 * time.Millisecond, Urgent: 100 * time.Millisecond}
	w.Config.Graces = nodeset.Graces{Drained: 2 * time.Second, Unregistered: time.Hour}
	w.Create(&corev1.Secret{ObjectMeta: w.Meta("keys"), StringData: map[string]string{"slurm.key": SlurmKey, "jwt.key": JWTKey}})
	w.Kubelet = startKubelet(w)
	return w
}

// Run describes the operator. The test fails if it deletes a pod whose node may run a job, unless Kubelet.AllowKilling was called.
func (w *World) Run() testenv.Run {
	return testenv.Run{Definition: w.Config.Definition(), Namespaces: []string{w.Namespace}, Transport: func(next http.RoundTripper) http.RoundTripper {
		return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			dir, pod := path.Split(r.URL.Path)
			if r.Method != http.MethodDelete || path.Base(dir) != "pods" {
				return next.RoundTrip(r)
			}
			hurts := w.Kubelet.mayRunJobs(pod)
			response, err := next.RoundTrip(r)
			assert.False(w.T, hurts && err == nil && response.StatusCode == http.StatusOK, "the operator deleted pod %s, which was not drained", pod)
			return response, err
		})
	}}
}

// Start starts the operator, after stopping one that runs.
func (w *World) Start() *World {
	w.T.Helper()
	if w.Operator != nil {
		w.Operator.Stop()
	}
	w.Operator = w.Env.Start(w.T, w.Run())
	return w
}

// Meta names an object in the namespace.
func (w *World) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.Namespace, Name: name}
}

// Create creates objects.
func (w *World) Create(objects ...client.Object) {
	w.T.Helper()
	for _, obj := range objects {
		require.NoError(w.T, w.Client.Create(w.T.Context(), obj))
	}
}

// Apply creates one object of the Slurm API from the YAML of its spec.
func (w *World) Apply(kind, name, spec string) error {
	objects, err := manifest.Parse([]byte("apiVersion: " + v1beta1.SchemeGroupVersion.String() + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec))
	require.NoError(w.T, err)
	return manifest.Create(w.T.Context(), w.Client, w.Namespace, objects...)
}

// Key selects a key of the Secret "keys".
func Key(key string) corev1.SecretKeySelector {
	return corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "keys"}, Key: key}
}

// Controller creates the Controller "slurm".
func (w *World) Controller(changes ...func(*v1beta1.ControllerSpec)) *v1beta1.Controller {
	w.T.Helper()
	controller := &v1beta1.Controller{ObjectMeta: w.Meta("slurm"), Spec: v1beta1.ControllerSpec{SlurmKeyRef: Key("slurm.key"), JwtKeyRef: new(Key("jwt.key"))}}
	for _, change := range changes {
		change(&controller.Spec)
	}
	w.Create(controller)
	return controller
}

// NodeSet creates a NodeSet of the Controller "slurm".
func (w *World) NodeSet(name string, replicas int32, changes ...func(*v1beta1.NodeSetSpec)) *v1beta1.NodeSet {
	w.T.Helper()
	set := &v1beta1.NodeSet{ObjectMeta: w.Meta(name), Spec: v1beta1.NodeSetSpec{ControllerRef: v1beta1.ObjectReference{Name: "slurm"}, Replicas: &replicas}}
	for _, change := range changes {
		change(&set.Spec)
	}
	w.Create(set)
	return set
}

// RollOut does what Kubernetes' controllers would for a StatefulSet or a Deployment: it reports all its pods updated and ready.
func (w *World) RollOut(obj client.Object) {
	w.T.Helper()
	await.Object(w.T, w.Client, obj, func() error {
		switch obj := obj.(type) {
		case *appsv1.StatefulSet:
			obj.Status = appsv1.StatefulSetStatus{ObservedGeneration: obj.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}
		case *appsv1.Deployment:
			n := *obj.Spec.Replicas
			obj.Status = appsv1.DeploymentStatus{ObservedGeneration: obj.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		}
		return w.Client.Status().Update(w.T.Context(), obj)
	})
}
