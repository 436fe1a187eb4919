// Package bundle reads the files from which bare machines are installed.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Part is one archive of a bundle.
type Part string

// The parts.
const (
	Runc       Part = "runc"
	IPTables   Part = "iptables"
	CNI        Part = "cni"
	Containerd Part = "containerd"
	Images     Part = "images"
	Kubeadm    Part = "kubeadm"
	Kubelet    Part = "kubelet"
)

// Parts lists them in the order of installation.
var Parts = []Part{Runc, IPTables, CNI, Containerd, Images, Kubeadm, Kubelet}

// Essential reports whether no machine can join without the part. A network may bring or do without the others.
func (p Part) Essential() bool { return p == Runc || p == Containerd || p == Kubeadm || p == Kubelet }

// Bundle is one architecture's bundle.json.
type Bundle struct {
	KubernetesVersion string          `json:"kubernetesVersion"`
	SandboxImage      string          `json:"sandboxImage"`
	Images            []string        `json:"images"`
	SHA256            map[Part]string `json:"sha256"`

	dir string
}

// Load reads root/<architecture>. If there is none, it returns a Bundle with no parts.
func Load(root, architecture string) (Bundle, error) {
	bundle := Bundle{dir: filepath.Join(root, architecture)}
	path := filepath.Join(bundle.dir, "bundle.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return bundle, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &bundle)
	}
	if err != nil {
		return bundle, fmt.Errorf("reading %s: %w", path, err)
	}
	return bundle, nil
}

// Has reports whether the bundle lists a part.
func (b Bundle) Has(part Part) bool { return b.SHA256[part] != "" }

// Open opens a part's archive. Its checksum is verified where it arrives.
func (b Bundle) Open(part Part) (*os.File, error) {
	return os.Open(filepath.Join(b.dir, string(part)+".tar.gz"))
}
