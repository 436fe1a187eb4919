package sshtest

import (
	"bufio"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/internal/machine"
)

// State is a machine's settings, what is on it and what was done to it.
type State struct {
	HostKeys            []ssh.Signer
	User, Password      string
	AuthorizedKey       ssh.PublicKey
	KeyboardInteractive bool
	// SudoPassword is empty if sudo asks for none.
	SudoPassword string
	// Mute accepts connections and answers nothing.
	Mute bool
	// Noise, if set, is printed before a script runs.
	Noise io.Reader
	// APIServer is where forwarded connections lead; empty is nowhere.
	APIServer string

	MachineID string
	// Architecture is uname's word; empty is x86_64.
	Architecture string
	Version      string
	Lacks        []string
	ControlPlane bool
	// CA is that of the cluster that it is in, as NodeName; nil is none.
	CA       []byte
	NodeName string

	// Kubeadm stands for a join, and returns the cluster's CA.
	Kubeadm func(machine.JoinConfiguration) ([]byte, error)
	// Around, if set, wraps each script, which it may hold up or skip. Its error breaks the connection.
	Around func(script string, run func()) error

	CredentialsSeen, SudoFailures, Resets, Joins int
	Commands, Uploaded, ResetBy                  []string
}

var assignment = regexp.MustCompile(`(?m)^(\w+)='(.*)'$`)

func readLine(input *bufio.Reader) string {
	line, _ := input.ReadString('\n')
	return strings.TrimSuffix(line, "\n")
}

func decodeLine(input *bufio.Reader) []byte {
	text, _ := base64.StdEncoding.DecodeString(readLine(input))
	return text
}

// sudo takes each line for another try, as the real one does.
func (m *Machine) sudo(command string, input *bufio.Reader) (granted bool) {
	password := m.State().SudoPassword
	if !strings.HasPrefix(command, "sudo -S ") || password == "" {
		return strings.HasPrefix(command, "sudo ") && password == ""
	}
	for range 3 {
		line := readLine(input)
		if line == password || line == "" {
			return line == password
		}
		m.Change(func(s *State) { s.SudoFailures++ })
	}
	return false
}

func (m *Machine) execute(command string, stdin io.Reader, output io.Writer) (status uint32, err error) {
	m.Change(func(s *State) { s.Commands = append(s.Commands, command) })
	state, input := m.State(), bufio.NewReader(stdin)
	if state.User != "root" && !m.sudo(command, input) {
		fmt.Fprintln(output, "sudo: a password is required")
		return 1, nil
	}
	if state.Noise != nil {
		_, _ = io.Copy(output, state.Noise)
	}
	readLine(input)
	values := map[string]string{}
	for _, match := range assignment.FindAllStringSubmatch(string(decodeLine(input)), -1) {
		values[match[1]] = match[2]
	}
	name := command[strings.LastIndex(command, "-")+1:]
	run := func() {
		m.scripts.Lock()
		defer m.scripts.Unlock()
		status = m.script(name, values, input, output)
	}
	if state.Around == nil {
		run()
		return status, nil
	}
	err = state.Around(name, run)
	return status, err
}

// script leaves out the real scripts' last guards against a second reset or join, so that the counts show any attempt.
func (m *Machine) script(name string, values map[string]string, input *bufio.Reader, output io.Writer) (status uint32) {
	state := m.State()
	switch name {
	case "inspect":
		state.describe(values["run"], output)
	case "journal":
		fmt.Fprintln(output, "the kubelet's last line")
	case "upload":
		digest := sha256.New()
		if _, _ = io.Copy(digest, input); fmt.Sprintf("%x", digest.Sum(nil)) != values["checksum"] {
			fmt.Fprintln(output, "wrong checksum")
			return 1
		}
		m.Change(func(s *State) { s.Uploaded = append(s.Uploaded, values["part"]) })
	case "install":
		if !slices.Contains(state.Uploaded, values["part"]) {
			return 75
		}
		m.Change(func(s *State) {
			s.Lacks = slices.DeleteFunc(slices.Clone(s.Lacks), func(part string) bool { return part == values["part"] })
		})
	case "reset":
		m.Change(func(s *State) {
			s.Resets, s.CA, s.NodeName, s.ResetBy = s.Resets+1, nil, "", append(s.ResetBy, values["run"])
		})
	case "join":
		var config machine.JoinConfiguration
		if json.Unmarshal(decodeLine(input), &config) != nil {
			return 1
		}
		m.Change(func(s *State) { s.Joins++ })
		ca, err := state.Kubeadm(config)
		if err != nil {
			fmt.Fprintln(output, err)
			return 1
		}
		m.Change(func(s *State) { s.CA, s.NodeName = ca, config.NodeRegistration.Name })
	}
	return 0
}

func (s State) describe(run string, output io.Writer) {
	facts := []string{
		"machine-id " + s.MachineID, "architecture " + cmp.Or(s.Architecture, "x86_64"),
		"kubelet-version " + s.Version, "kubeadm-version " + s.Version,
	}
	for _, part := range s.Lacks {
		facts = append(facts, "lacks "+part)
	}
	if s.ControlPlane {
		facts = append(facts, "control-plane")
	}
	if s.CA != nil {
		encode := base64.StdEncoding.EncodeToString
		facts = append(facts, "joined", "ca "+encode(s.CA), "certificate "+encode(Certificate("system:node:"+s.NodeName)))
	}
	if slices.Contains(s.ResetBy, run) {
		facts = append(facts, "was-reset")
	}
	fmt.Fprintf(output, "Welcome!\nquintet %s\nquintet time %d\n", strings.Join(facts, "\nquintet "), time.Now().Unix())
}

// Certificate returns a self-signed one in PEM.
func Certificate(commonName string) []byte {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
