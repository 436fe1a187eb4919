package release

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// checksumsName is a file that `sha256sum --check` reads.
const checksumsName = "SHA256SUMS"

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

func writeChecksums(dir string) error {
	var list []byte
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		sum, err := checksum(filepath.Join(dir, name))
		list = fmt.Appendf(list, "%s  %s\n", sum, name)
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, checksumsName), list, 0o644)
}

func verifyChecksums(dir string) error {
	list, err := os.ReadFile(filepath.Join(dir, checksumsName))
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(list)) {
		want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if got, err := checksum(filepath.Join(dir, name)); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s has changed since it was built", name)
		}
	}
	return nil
}
