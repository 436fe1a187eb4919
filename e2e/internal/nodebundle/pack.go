package nodebundle

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// sources are the places that a bundle's files come from.
type sources struct {
	// debian is a tree of unpacked packages, kubernetes holds the kubelet and kubeadm, and ours is files/.
	debian, kubernetes, ours string
	imageArchive             string
}

// placement copies the files that match a pattern. A target that ends in a slash is a folder.
type placement struct{ pattern, target string }

type part struct {
	name  string
	files []placement
}

func (s sources) parts() []part {
	const bin, units, private = "usr/local/bin/", "etc/systemd/system/", "opt/quintet/iptables/"
	iptables := []placement{
		{s.debian + "/usr/sbin/xtables-nft-multi", private},
		{s.debian + "/usr/lib/*/xtables/*.so", private + "xtables/"},
	}
	for _, library := range []string{"libxtables.so.12", "libmnl.so.0", "libnftnl.so.11"} {
		iptables = append(iptables, placement{s.debian + "/usr/lib/*/" + library, private + "lib/"})
	}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		iptables = append(iptables, placement{s.ours + "/iptables", "usr/local/sbin/" + name})
	}
	return []part{
		{"containerd", []placement{
			{s.debian + "/usr/bin/containerd", bin}, {s.debian + "/usr/bin/containerd-shim-runc-v2", bin},
			{s.debian + "/usr/bin/ctr", bin}, {s.ours + "/containerd.service", units},
		}},
		{"runc", []placement{{s.debian + "/usr/sbin/runc", "usr/local/sbin/"}}},
		{"iptables", iptables},
		{"cni", []placement{{s.debian + "/usr/lib/cni/*", "opt/cni/bin/"}}},
		{"kubelet", []placement{{s.kubernetes + "/kubelet", bin}, {s.ours + "/kubelet.service", units}}},
		{"kubeadm", []placement{{s.kubernetes + "/kubeadm", bin}}},
	}
}

// manifest is bundle.json, which docs/nodetask.md describes.
type manifest struct {
	KubernetesVersion string   `json:"kubernetesVersion"`
	SandboxImage      string   `json:"sandboxImage"`
	Images            []string `json:"images"`
	// SHA256 is by part; a part's file is <part>.tar.gz.
	SHA256 map[string]string `json:"sha256"`
}

func pack(dir string, from sources, contents manifest) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	contents.SHA256 = map[string]string{}
	for _, part := range from.parts() {
		if contents.SHA256[part.name], err = compress(dir, part.name, part.write); err != nil {
			return fmt.Errorf("packing %s: %w", part.name, err)
		}
	}
	if contents.SHA256["images"], err = compress(dir, "images", func(w io.Writer) error { return copyFile(w, from.imageArchive) }); err != nil {
		return err
	}
	text, err := json.MarshalIndent(contents, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "bundle.json"), text, 0o644)
}

func compress(dir, name string, write func(io.Writer) error) (checksum string, err error) {
	file, err := os.Create(filepath.Join(dir, name+".tar.gz"))
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	zipper, _ := gzip.NewWriterLevel(io.MultiWriter(file, digest), gzip.BestSpeed)
	err = errors.Join(write(zipper), zipper.Close(), file.Chmod(0o644), file.Close())
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// write adds no entries for folders, so that unpacking changes the mode of none on the machine.
func (p part) write(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, place := range p.files {
		matches, _ := filepath.Glob(place.pattern)
		if len(matches) == 0 {
			return fmt.Errorf("nothing matches %s", place.pattern)
		}
		for _, match := range matches {
			info, err := os.Stat(match)
			if err != nil {
				return err
			}
			header := &tar.Header{Name: place.target, Size: info.Size(), Mode: 0o644, ModTime: info.ModTime()}
			if strings.HasSuffix(place.target, "/") {
				header.Name = path.Join(place.target, filepath.Base(match))
			}
			if info.Mode()&0o100 != 0 {
				header.Mode = 0o755
			}
			if err := errors.Join(archive.WriteHeader(header), copyFile(archive, match)); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
