package machine

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/bundle"
	"quintet.dev/nodetask-operator/internal/exchange"
)

const (
	// maxClockSkew is how far the cluster backdates a kubelet's certificate.
	maxClockSkew = 5 * time.Minute
	// maxKubeletLag is Kubernetes' limit, in minor versions.
	maxKubeletLag = 3
)

// oldestKubeadm is the first to read v1beta4.
var oldestKubeadm = version.MajorMinor(1, 31)

// Installation is what a machine is to get.
type Installation struct {
	Bundle bundle.Bundle
	Parts  []bundle.Part
}

// Check says what the machine lacks, or why it could not join even with that.
func (s State) Check(bundleRoot, serverVersion string) (install Installation, err error) {
	switch {
	case s.Architecture != "amd64" && s.Architecture != "arm64":
		return install, exchange.Fail(v1beta1.ReasonUnsupportedMachine, "The machine's architecture is %s, not amd64 or arm64", s.Architecture)
	case len(s.lacksTools) > 0:
		return install, exchange.Fail(v1beta1.ReasonUnsupportedMachine, "The machine lacks %s", strings.Join(s.lacksTools, ", "))
	case s.skew.Abs() > maxClockSkew:
		return install, exchange.Fail(v1beta1.ReasonClockSkew, "The machine's clock is %s off the proxy node's: set it", s.skew.Abs().Round(time.Minute))
	}
	if install.Bundle, err = bundle.Load(bundleRoot, s.Architecture); err != nil {
		return install, exchange.Fail(v1beta1.ReasonBundleUnusable, "The bundle is damaged: %v", err)
	}
	var unavailable []string
	for _, part := range bundle.Parts {
		switch {
		case !s.needs(part, install.Bundle):
		case install.Bundle.Has(part):
			install.Parts = append(install.Parts, part)
		case part.Essential():
			unavailable = append(unavailable, string(part))
		}
	}
	if len(unavailable) > 0 {
		return install, exchange.Fail(v1beta1.ReasonBundleUnusable, "The machine lacks %s, and no bundle for %s has them: install them, or set the chart's bundleImage",
			strings.Join(unavailable, ", "), s.Architecture)
	}
	return install, s.checkVersions(install, serverVersion)
}

func (s State) needs(part bundle.Part, from bundle.Bundle) bool {
	lacksImage := func(image string) bool {
		// containerd spells out Docker Hub's part of a name.
		return !slices.ContainsFunc(s.images, func(present string) bool { return strings.HasSuffix("/"+present, "/"+image) })
	}
	return slices.Contains(s.lacks, part) || (part == bundle.Images && s.takesImages && slices.ContainsFunc(from.Images, lacksImage))
}

func (s State) checkVersions(install Installation, serverVersion string) error {
	server, err := version.ParseGeneric(serverVersion)
	if err != nil {
		return exchange.Fail(v1beta1.ReasonVersionSkew, "The API server's version is unreadable: %v", err)
	}
	for _, program := range []struct {
		part    bundle.Part
		version string
	}{{bundle.Kubelet, s.kubeletVersion}, {bundle.Kubeadm, s.kubeadmVersion}} {
		whose := "machine"
		if slices.Contains(install.Parts, program.part) {
			whose, program.version = "bundle", install.Bundle.KubernetesVersion
		}
		own, err := version.ParseGeneric(program.version)
		var rule string
		switch {
		case err != nil:
			rule = "it must run and tell its version"
		case program.part == bundle.Kubelet && (own.Minor() > server.Minor() || own.Minor()+maxKubeletLag < server.Minor()):
			rule = "a kubelet is no newer than the API server, and at most three minor versions older"
		case program.part == bundle.Kubeadm && own.LessThan(oldestKubeadm):
			rule = "kubeadm must be 1.31 or later"
		default:
			continue
		}
		return exchange.Fail(v1beta1.ReasonVersionSkew, "The %s's %s is %q and the cluster is %s: %s", whose, program.part, program.version, serverVersion, rule)
	}
	return nil
}
