package fault

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Safeguard is a piece of the product's source, and the test that must notice its removal.
type Safeguard struct {
	Name string
	// File is relative to the test's package. Code occurs in it once, and Without takes its place.
	File, Code, Without string
	// Test is in the calling package, and Says is a part of its failure.
	Test, Says string
}

// RequireNeeded builds the package without each safeguard, leaving the files as they are, and requires
// its test to fail. Outside `make chaos` it only checks that the table still fits the source.
func RequireNeeded(t *testing.T, safeguards ...Safeguard) {
	t.Helper()
	for _, safeguard := range safeguards {
		t.Run(safeguard.Name, func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs(safeguard.File)
			require.NoError(t, err)
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), safeguard.Code), "times that %s holds %q", safeguard.File, safeguard.Code)
			if !Thorough() {
				return
			}
			output := testWith(t, path, strings.Replace(string(source), safeguard.Code, safeguard.Without, 1), safeguard.Test)
			require.Contains(t, output, "--- FAIL: "+safeguard.Test)
			require.Contains(t, output, safeguard.Says)
		})
	}
}

// testWith runs one test with other source in place of a file's, and returns its output.
func testWith(t *testing.T, path, source, test string) string {
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(changed, []byte(source), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	command := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-timeout=10m", "-run", "^"+test+"$", ".")
	command.Env = append(os.Environ(), "QUINTET_CHAOS=")
	output, _ := command.CombinedOutput() // The caller judges by the output, which also shows a failed build.
	return string(output)
}
