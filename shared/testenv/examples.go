package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/manifest"
)

// RequireAccepted has the API server check every manifest in a folder, strictly. Nothing is stored,
// so no operator acts on the addresses in them.
func (e *Env) RequireAccepted(t testing.TB, dir string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	namespace := e.Namespace(t)
	for _, file := range files {
		objects, err := manifest.Read(file)
		require.NoError(t, err)
		require.NoError(t, manifest.Create(t.Context(), client.NewDryRunClient(e.Client), namespace, objects...), file)
	}
}

// ManualYAML returns the one YAML block of a page in docs/, to a test in <module>/internal/<package>.
func ManualYAML(t testing.TB, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", page))
	require.NoError(t, err)
	parts := strings.Split(string(text), "```yaml\n")
	require.Len(t, parts, 2, "each block needs a test")
	block, _, _ := strings.Cut(parts[1], "```")
	return block
}
