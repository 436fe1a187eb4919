// Package labtest connects an e2e suite to the lab.
package labtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
)

// Patience bounds a wait for something that takes real pods.
const Patience = 6 * time.Minute

// Suite is the lab as one suite sees it.
type Suite struct {
	*lab.Lab
	// Operator names the operator under test, and so its namespace.
	Operator string
	// Others names further operators whose logs a failed test saves.
	Others []string
	// Install installs it. It runs before the suite's first test, so a suite with no selected test costs nothing.
	Install func(context.Context, *lab.Lab) error
}

// Begin starts a test: it makes sure that the operator is installed and returns a new namespace.
// At the end the namespace is deleted; a failed test first saves logs and objects in artifacts/.
func (s *Suite) Begin(t *testing.T) (namespace string) {
	t.Helper()
	if s.Lab == nil {
		opened, err := lab.Open(t.Context())
		require.NoError(t, err)
		require.NoError(t, s.Install(t.Context(), opened))
		s.Lab = opened
	}
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}}
	require.NoError(t, s.Client.Create(t.Context(), created))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
		defer cancel()
		if t.Failed() {
			dir := s.Path("artifacts", s.Operator, t.Name())
			t.Logf("Saving logs and objects in %s (error: %v)", dir, s.save(ctx, dir, append([]string{created.Name, s.Operator}, s.Others...)))
		}
		if !kept(t) {
			require.NoError(t, client.IgnoreNotFound(s.Client.Delete(ctx, created)))
		}
	})
	return created.Name
}

// AtEnd removes something when the test ends, unless it failed and QUINTET_KEEP is set.
func AtEnd(t *testing.T, remove func(context.Context) error) {
	t.Cleanup(func() {
		if !kept(t) {
			assert.NoError(t, remove(context.Background()))
		}
	})
}

func kept(t *testing.T) bool { return t.Failed() && os.Getenv("QUINTET_KEEP") != "" }

// save leaves out Secrets, since CI publishes the folder.
func (s *Suite) save(ctx context.Context, dir string, namespaces []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(file string, args ...string) {
		output, err := s.Kubectl(ctx, args...)
		if err != nil {
			output += "\n" + err.Error()
		}
		_ = os.WriteFile(filepath.Join(dir, file), []byte(output), 0o644)
	}
	custom, err := s.Kubectl(ctx, "get", "crds", "--output", "jsonpath={.items[*].metadata.name}")
	if err != nil {
		return err
	}
	kinds := strings.Join(append(strings.Fields(custom), "all", "configmaps", "pvc", "pdb"), ",")
	for _, namespace := range namespaces {
		write(namespace+".yaml", "get", kinds, "--namespace", namespace, "--output", "yaml")
		write(namespace+".events", "events", "--namespace", namespace)
		var pods corev1.PodList
		if err := s.Client.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			write(fmt.Sprintf("%s.%s.log", namespace, pod.Name), "logs", "--namespace", namespace, pod.Name, "--all-containers", "--prefix", "--ignore-errors")
		}
	}
	return nil
}
