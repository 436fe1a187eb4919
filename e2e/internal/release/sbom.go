package release

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"net/url"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"quintet.dev/e2e/internal/command"
)

const rootRef = "quintet"

// inventory collects the SBOM from the built programs and images themselves.
type inventory struct {
	version      string
	components   []cdx.Component
	dependencies []cdx.Dependency
	products     []string
	listed       map[string]bool
}

func newInventory(version string) *inventory {
	return &inventory{version: version, listed: map[string]bool{}}
}

func library(kind, name, version, qualifiers string) cdx.Component {
	purl := fmt.Sprintf("pkg:%s/%s@%s%s", kind, strings.ReplaceAll(name, "+", "%2B"), url.QueryEscape(version), qualifiers)
	return cdx.Component{Type: cdx.ComponentTypeLibrary, Name: name, Version: version, PackageURL: purl, BOMRef: purl}
}

func (i *inventory) add(product cdx.Component, parts []cdx.Component) {
	i.components, i.products = append(i.components, product), append(i.products, product.BOMRef)
	var refs []string
	for _, part := range parts {
		refs = append(refs, part.BOMRef)
		if !i.listed[part.BOMRef] {
			i.components, i.listed[part.BOMRef] = append(i.components, part), true
		}
	}
	i.dependencies = append(i.dependencies, cdx.Dependency{Ref: product.BOMRef, Dependencies: &refs})
}

func (i *inventory) addProgram(name, architecture string, program []byte) error {
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	parts := []cdx.Component{library("golang", "stdlib", strings.TrimPrefix(info.GoVersion, "go"), "")}
	for _, module := range info.Deps {
		if strings.HasPrefix(module.Path, "quintet.dev/") {
			parts = append(parts, library("golang", module.Path, "v"+i.version, ""))
		} else {
			module = cmp.Or(module.Replace, module)
			parts = append(parts, library("golang", module.Path, module.Version, ""))
		}
	}
	product := library("golang", "quintet.dev/"+name, "v"+i.version, "?goarch="+architecture+"&goos=linux")
	product.Type = cdx.ComponentTypeApplication
	product.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: fmt.Sprintf("%x", sha256.Sum256(program))}}
	i.add(product, parts)
	return nil
}

// addDebianImage lists the packages in ref, which the release calls repository:tag.
func (i *inventory) addDebianImage(ctx context.Context, ref, repository, tag string) error {
	list, err := command.Output(ctx, "docker", "run", "--rm", "--network", "none", "--entrypoint", "dpkg-query", ref,
		"--show", "--showformat", `${Package} ${Version} ${Architecture} ${source:Package}\n`)
	if err != nil {
		return err
	}
	var parts []cdx.Component
	for line := range strings.Lines(list) {
		var name, version, architecture, source string
		if _, err := fmt.Sscan(line, &name, &version, &architecture, &source); err != nil {
			return fmt.Errorf("dpkg-query printed %q: %w", line, err)
		}
		// Debian's advisories go by the source package.
		parts = append(parts, library("deb/debian", name, version, "?arch="+architecture+"&distro=debian-13&upstream="+url.QueryEscape(source)))
	}
	i.add(cdx.Component{Type: cdx.ComponentTypeContainer, Name: repository, Version: tag, BOMRef: repository + ":" + tag}, parts)
	return nil
}

func (i *inventory) write(path string) error {
	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{Component: &cdx.Component{Type: cdx.ComponentTypeApplication, Name: rootRef, Version: i.version, BOMRef: rootRef}}
	bom.Components = &i.components
	bom.Dependencies = new(append([]cdx.Dependency{{Ref: rootRef, Dependencies: &i.products}}, i.dependencies...))
	var text bytes.Buffer
	if err := cdx.NewBOMEncoder(&text, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6); err != nil {
		return err
	}
	return writeFile(path, text.Bytes(), 0o644)
}
