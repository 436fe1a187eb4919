package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateCommand(t *testing.T) {
	validate := func(text string, flags ...string) (code int, output string) {
		file, out := filepath.Join(t.TempDir(), "config.yaml"), &strings.Builder{}
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return Validate(append(flags, "--config", file), out, out), out.String()
	}
	code, output := validate("scheduler: {scope: a, strategy: b}")
	assert.Equal(t, 1, code)
	assert.Regexp(t, "^error: scheduler.scope: .*\nerror: scheduler.strategy: .*\n$", output)

	code, output = validate("scheduler: {typo: a}", "--print")
	assert.Zero(t, code)
	assert.Contains(t, output, "warning: scheduler.typo")
	assert.Contains(t, output, "scope: Namespaced")

	code, _ = validate("scheduler: {typo: a}", "--strict")
	assert.Equal(t, 1, code)
}
