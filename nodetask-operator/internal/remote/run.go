package remote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

// loader is the only command line that a machine sees, and reads the same in every login shell.
// The script comes over standard input, after a marker that skips a password which sudo did not ask for.
const loader = `sh -c 'until [ "$l" = quintet-script ]; do read -r l || exit 1; done; read -r l; eval "$(printf %s "$l" | base64 -d)"'`

// maxOutputBytes is how much of the end of a script's output is kept.
const maxOutputBytes = 128 << 10

type sudoMode int

const (
	noSudo sudoMode = iota
	sudoWithoutPassword
	sudoWithPassword
)

// Script is a POSIX shell script.
type Script struct {
	// Name shows in the machine's process list and sudo log.
	Name      string
	Variables map[string]string
	Text      string
	Timeout   time.Duration
	// Input, if set, is its standard input.
	Input io.Reader
	// Output, if set, gets its standard output in place of Run's result.
	Output io.Writer
}

// ExitError is a script's own failure.
type ExitError struct {
	Status int
	// Output is the end of what it printed.
	Output string
}

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d: %s", e.Status, e.Output) }

// Quote makes any text one word of a shell's.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// BecomeRoot makes later scripts run as root.
func (c *Connection) BecomeRoot() error {
	credential := c.target.Login.credential
	if credential.User == "root" {
		return nil
	}
	probe := Script{Name: "sudo", Text: "true", Timeout: c.target.Timeouts.Handshake}
	var refused ExitError
	c.sudo = sudoWithoutPassword
	_, err := c.Run(probe)
	if errors.As(err, &refused) && len(credential.SudoPassword) > 0 {
		c.sudo = sudoWithPassword
		_, err = c.Run(probe)
	}
	if errors.As(err, &refused) {
		return exchange.Fail(v1beta1.ReasonSudoRefused, "%s cannot use sudo. Allow it and set the annotation %s, or put %s in the Secret: %s",
			credential.User, v1beta1.AnnotationRetry, v1beta1.SecretKeySudoPassword, refused.Output)
	}
	return err
}

// Run runs a script and returns its standard output.
func (c *Connection) Run(script Script) (string, error) {
	// Closing the whole connection is the only deadline that holds against a server that has hung.
	deadline := time.AfterFunc(script.Timeout, c.Close)
	var stdout, stderr tail
	err := c.run(script, &stdout, &stderr)
	inTime := deadline.Stop()
	var exited *ssh.ExitError
	switch {
	case err == nil:
		return stdout.String(), nil
	case errors.As(err, &exited):
		return "", ExitError{exited.ExitStatus(), c.redact(strings.TrimSpace(stdout.String() + stderr.String()))}
	case !inTime:
		return "", exchange.Fail(v1beta1.ReasonConnectionLost, "The %s script did not end within %s", script.Name, script.Timeout)
	}
	return "", exchange.Fail(v1beta1.ReasonConnectionLost, "The connection broke during the %s script: %v", script.Name, err)
}

func (c *Connection) run(script Script, stdout, stderr io.Writer) error {
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(script.Variables)) {
		fmt.Fprintf(&text, "%s=%s\n", name, Quote(script.Variables[name]))
	}
	command := loader + " quintet-" + script.Name
	head := "quintet-script\n" + base64.StdEncoding.EncodeToString([]byte(text.String()+script.Text)) + "\n"
	switch c.sudo {
	case sudoWithoutPassword:
		command = "sudo -n " + command
	case sudoWithPassword:
		// While the password is in doubt, nothing follows it: sudo would take each line for another try, and lock the account.
		if script.Name == "sudo" {
			command, head = "sh -c true", ""
		}
		command, head = "sudo -S -p '' "+command, string(c.target.Login.credential.SudoPassword)+"\n"+head
	}
	session.Stdout, session.Stderr = stdout, stderr
	if script.Output != nil {
		session.Stdout = script.Output
	}
	stdin, err := session.StdinPipe()
	if err != nil {
		return err
	}
	if err := session.Start(command); err != nil {
		return err
	}
	// A script may end without reading all of this; its exit status tells what happened.
	go func() {
		defer stdin.Close()
		if _, err := io.WriteString(stdin, head); err == nil && script.Input != nil {
			_, _ = io.Copy(stdin, script.Input)
		}
	}()
	return session.Wait()
}

func (c *Connection) redact(text string) string {
	for _, secret := range [][]byte{c.target.Login.credential.Password, c.target.Login.credential.SudoPassword} {
		if len(secret) > 0 {
			text = strings.ReplaceAll(text, string(secret), "[redacted]")
		}
	}
	return text
}

// tail keeps the end of a stream of any length.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*maxOutputBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-maxOutputBytes:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept[max(0, len(t.kept)-maxOutputBytes):])
}
