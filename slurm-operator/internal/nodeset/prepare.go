package nodeset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// prepare makes what pods depend on, and the template. Where that fails, the pass has no
// template, and still drains, protects and scales in the pods that exist.
func (p *pass) prepare(ctx context.Context) error {
	if err := validate(p.set); err != nil {
		return err
	}
	// First of all, so that a revision taken over from another operator is on record before our status replaces its.
	if err := p.ensureRevision(ctx); err != nil {
		return err
	}
	if p.controller == nil {
		return nil
	}
	siblings, err := member.NodeSets(ctx, p.Store.Client, p.controller)
	if err != nil {
		return err
	}
	sharedErr := p.ensureShared(ctx)
	if err = member.Admit(p.set, siblings); err == nil {
		p.template, err = p.makeTemplate(ctx, siblings)
	}
	if p.set.Spec.TaintKubeNodes && !p.Settings.AllowTaintKubeNodes {
		err = errors.Join(err, conditions.Stall(workload.ReasonNotAllowed, "spec.taintKubeNodes needs the operator's flag --allow-taint-kube-nodes"))
	}
	return errors.Join(err, sharedErr)
}

func (p *pass) makeTemplate(ctx context.Context, siblings []v1beta1.NodeSet) (*template, error) {
	cluster, err := member.Of(ctx, p.Store, p.set.Namespace, p.controller)
	if err != nil {
		return nil, err
	}
	in := outsideInputs{cluster: cluster, clusterDomain: p.Settings.ClusterDomain}
	for i := range siblings {
		if siblings[i].Namespace != p.set.Namespace {
			in.namespaces = slices.Compact(slices.Sorted(slices.Values(append(in.namespaces, p.set.Namespace, siblings[i].Namespace))))
		}
	}
	if in.sssdConfHash, err = p.ensureSSH(ctx); err != nil {
		return nil, err
	}
	running := p.runningImage()
	// slurmctld's image comes before the pods', one of which may be the very image that the user has just taken back.
	in.image = cluster.Image(p.Settings, workload.Slurmd, p.set.Spec.Slurmd.Image, cmp.Or(workload.Sibling(cluster.SlurmctldImage, workload.Slurmd), running))
	if err := cluster.AwaitUpgrade(running, in.image); err != nil {
		return nil, err
	}
	built, err := buildTemplate(p.set, in)
	if err == nil {
		err = p.vet(ctx, built)
	}
	if err != nil {
		return nil, err
	}
	return built, nil
}

// vet tries a new template on the API server, so that no worker is given up for a pod that it would refuse.
func (p *pass) vet(ctx context.Context, built *template) error {
	hash := workload.Hash(built.PodTemplateSpec, p.set.Generation)
	if p.memory.vetted == hash {
		return p.memory.vetErr
	}
	pod, err := p.newPod(built, plan.Slot{ID: "0", Hostname: "trial"})
	if err != nil {
		return err
	}
	pod.Name, pod.GenerateName = "", p.set.Name+"-"
	switch err = p.Store.Client.Create(ctx, pod, client.DryRunAll); {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"):
		// A full quota has room once the old pod is gone.
		err = nil
	case err != nil && !apierrors.IsInvalid(err):
		return fmt.Errorf("trying the pod template: %w", withoutName(err))
	}
	p.memory.vetted, p.memory.vetErr = hash, store.Explain("creating", pod, withoutName(err))
	return p.memory.vetErr
}

var quotedName = regexp.MustCompile(`^(Pod|pods) "[^"]*"`)

// withoutName drops a generated name from the API server's error, which would make each retry a new status message.
func withoutName(err error) error {
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		status.ErrStatus.Message = quotedName.ReplaceAllString(status.ErrStatus.Message, "the pod")
	}
	return err
}

// runningImage is the slurmd image of a pod that works, if there is one.
func (p *pass) runningImage() string {
	for _, pod := range p.pods {
		if _, ready := readySince(pod); ready {
			return workload.Slurmd.ImageIn(pod.Spec)
		}
	}
	return ""
}

// ensureSSH leaves the ConfigMap in place when SSH is turned off, until the pods that mount it are gone.
func (p *pass) ensureSSH(ctx context.Context) (sssdConfHash string, err error) {
	ssh, name := p.set.Spec.Ssh, workload.SSHConfigName(p.set.Name)
	if !ssh.Enabled {
		if slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return pod.Annotations[workload.SshdConfHash] != "" }) {
			return "", nil
		}
		return "", p.Store.Remove(ctx, p.set, name, &corev1.ConfigMap{})
	}
	sssdConf, err := p.Store.SecretValue(ctx, p.set.Namespace, ssh.SssdConfRef)
	if err != nil {
		return "", err
	}
	return workload.Hash(sssdConf), p.Store.Ensure(ctx, p.set, &corev1.ConfigMap{
		ObjectMeta: workload.Slurmd.Meta(p.set, name, v1beta1.Metadata{}),
		Data:       map[string]string{slurmconf.SshdFile: slurmconf.WorkerSshdConfig(ssh.ExtraSshdConfig)},
	})
}
