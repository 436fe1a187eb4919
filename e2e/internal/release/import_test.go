package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"quintet.dev/e2e/internal/command"
)

const importer = `package importer

import (
	api "quintet.dev/%[1]s/api/%[2]s"
	"quintet.dev/%[1]s/pkg/client/clientset/versioned"
	"quintet.dev/%[1]s/pkg/client/informers/externalversions"
)

var AddToScheme = api.AddToScheme

func Informers(client *versioned.Clientset) externalversions.SharedInformerFactory {
	return externalversions.NewSharedInformerFactory(client, 0)
}
`

func TestAnotherModuleImportsEachAPIAsTheDocsSay(t *testing.T) {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	manual, err := os.ReadFile(filepath.Join(checkout, "docs", "install.md"))
	require.NoError(t, err)
	lines := strings.Join(regexp.MustCompile(`(?m)^(require|replace) quintet\.dev/.*$`).FindAllString(string(manual), -1), "\n")
	require.Contains(t, lines, "replace")
	apis, err := filepath.Glob(root + "/*/api/v*")
	require.NoError(t, err)
	require.NotEmpty(t, apis)

	outside := t.TempDir()
	require.NoError(t, os.Symlink(checkout, filepath.Join(outside, "quintet")))
	for _, api := range apis {
		operator := filepath.Base(filepath.Dir(filepath.Dir(api)))
		t.Run(operator, func(t *testing.T) {
			dir := filepath.Join(outside, "uses-"+operator)
			goMod := "module example.com/importer\n\ngo 1.26.0\n\n" + strings.ReplaceAll(lines, slurmOperator, operator) + "\n"
			require.NoError(t, writeFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o644))
			require.NoError(t, writeFile(filepath.Join(dir, "importer.go"), fmt.Appendf(nil, importer, operator, filepath.Base(api)), 0o644))
			// With the operator's sums, no checksum database is asked.
			sums, err := os.ReadFile(filepath.Join(checkout, operator, "go.sum"))
			require.NoError(t, err)
			require.NoError(t, writeFile(filepath.Join(dir, "go.sum"), sums, 0o644))
			cmd := exec.CommandContext(t.Context(), "go", "build", "-mod=mod", ".")
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
			_, err = command.Run(cmd)
			require.NoError(t, err)
		})
	}
}
