// Package machine looks at, installs, resets and joins one machine. Each change is a
// script that holds the machine's lock and leaves a mark, so that running it again is safe.
package machine

import (
	"embed"
	"errors"
	"regexp"
	"strconv"
	"time"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/bundle"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
)

//go:embed scripts
var scripts embed.FS

const (
	// changeTimeout exceeds a script's wait for the lock together with its own time limits.
	changeTimeout = 30 * time.Minute
	uploadTimeout = 2 * time.Hour
	// exitNeedsUpload is install.sh's.
	exitNeedsUpload = 75
)

var bootstrapToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// Machine is a root login on behalf of one run.
type Machine struct {
	*remote.Connection
	RunID string
}

type variables = map[string]string

func (m Machine) script(name string, timeout time.Duration, values variables) remote.Script {
	// The files are embedded, and the tests run each.
	prelude, _ := scripts.ReadFile("scripts/prelude.sh")
	text, _ := scripts.ReadFile("scripts/" + name + ".sh")
	values["run"] = m.RunID
	return remote.Script{Name: name, Variables: values, Text: string(prelude) + string(text), Timeout: timeout}
}

// explain gives a script's failure a reason, and leaves that of a broken connection as it is.
func explain(err error, reason, what string) error {
	var exited remote.ExitError
	if errors.As(err, &exited) {
		return exchange.Fail(reason, "%s failed with %s", what, withoutTokens(exited.Error()))
	}
	return err
}

func withoutTokens(text string) string { return bootstrapToken.ReplaceAllString(text, "[redacted]") }

// Install installs a part, and uploads it unless an earlier attempt did.
func (m Machine) Install(from bundle.Bundle, part bundle.Part) error {
	values := variables{"part": string(part), "checksum": from.SHA256[part], "sandbox_image": from.SandboxImage}
	install := m.script("install", changeTimeout, values)
	_, err := m.Run(install)
	if exited := (remote.ExitError{}); errors.As(err, &exited) && exited.Status == exitNeedsUpload {
		if err = m.upload(from, part, values); err == nil {
			_, err = m.Run(install)
		}
	}
	return explain(err, v1beta1.ReasonInstallFailed, "Installing "+string(part))
}

func (m Machine) upload(from bundle.Bundle, part bundle.Part, values variables) error {
	file, err := from.Open(part)
	if err != nil {
		return exchange.Fail(v1beta1.ReasonBundleUnusable, "The bundle is incomplete: %v", err)
	}
	defer file.Close()
	upload := m.script("upload", uploadTimeout, values)
	upload.Input = file
	_, err = m.Run(upload)
	return err
}

// Reset wipes the machine, unless this run has done so.
func (m Machine) Reset(state State) error {
	_, err := m.Run(m.script("reset", changeTimeout, variables{"was_joined": strconv.FormatBool(state.Joined)}))
	return explain(err, v1beta1.ReasonResetFailed, "kubeadm reset")
}

// KubeletLog returns the kubelet's last words, or why they cannot be had.
func (m Machine) KubeletLog() string {
	text, err := m.Run(m.script("journal", time.Minute, variables{}))
	if err != nil {
		text = err.Error()
	}
	return withoutTokens(text)
}
