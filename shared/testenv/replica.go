package testenv

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Replica is a second kube-apiserver on the same etcd. Only operators talk to it, so
// it can be restarted while the test, and those beside it, go on through the first.
type Replica struct {
	// Env starts operators that talk to the replica.
	*Env
	process *envtest.APIServer
}

// StartReplica runs a Replica until the end of the test.
func (e *Env) StartReplica(t testing.TB) *Replica {
	t.Helper()
	first := e.Server.ControlPlane.GetAPIServer()
	// Open watches hold up a graceful stop, so after StopTimeout the process is killed.
	process := &envtest.APIServer{Path: first.Path, CertDir: first.CertDir, EtcdURL: first.EtcdURL, StartTimeout: first.StartTimeout, StopTimeout: time.Millisecond}
	process.Authn = first.Authn
	e.configure(process)
	t.Cleanup(func() { _ = process.Stop() })
	require.NoError(t, process.Start())

	env := *e
	env.restarts, env.OperatorConfig = true, rest.CopyConfig(e.OperatorConfig)
	env.OperatorConfig.Host = process.SecureServing.URL("https", "/").String()
	return &Replica{&env, process}
}

// Restart kills the process, and returns when another is healthy at the same address.
func (r *Replica) Restart() error {
	_ = r.process.Stop() // It reports having had to kill.
	return r.process.Start()
}
