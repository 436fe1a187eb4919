package slurmctld

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	// maxNodeCount is well above any NodeSet that we test, yet a quarter of Slurm's
	// maximum: every job carries bitmaps of this size. extraConf can raise it.
	maxNodeCount = 16384
	// maxConfigBytes is what one ConfigMap holds.
	maxConfigBytes = 1 << 20
)

var reservedFiles = []string{slurmconf.SlurmFile, slurmconf.SlurmdbdFile, slurmconf.SlurmKeyFile, slurmconf.JWTKeyFile}

// ensureConfig copies every file into one ConfigMap. The kubelet then swaps them as one
// set, so that no reconfigure sees half of a change, and a new reference restarts nothing.
func (p *pass) ensureConfig(ctx context.Context) (*corev1.ConfigMap, error) {
	controller := p.controller
	config := &corev1.ConfigMap{
		ObjectMeta: workload.Slurmctld.Meta(controller, member.ConfigMapName(controller.Name), v1beta1.Metadata{}),
		Data:       map[string]string{},
	}
	cluster, err := member.Describe(ctx, p.Store, controller)
	if err != nil {
		return nil, err
	}
	if controller.Spec.External {
		config.Data[slurmconf.SlurmFile] = cluster.ClientConf()
		return config, p.Store.Ensure(ctx, controller, config)
	}

	var present corev1.ConfigMap
	if err := p.Store.Get(ctx, client.ObjectKeyFromObject(config), &present); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	// Admission cannot catch a first clusterName that differs from the default, which holds the namespace.
	if name := slurmconf.ParseClusterName(present.Data[slurmconf.SlurmFile]); name != "" && name != cluster.Name && metav1.IsControlledBy(&present, controller) {
		return nil, conditions.Stall(conditions.ReasonInvalidSpec, "The cluster runs as %q, and under another name slurmctld would refuse its saved state: set spec.clusterName to that", name)
	}
	if err := p.gatherFiles(ctx, config, &cluster); err != nil {
		return nil, err
	}
	cluster.Cgroups = slurmconf.UsesCgroups(config.Data[slurmconf.CgroupFile])
	cluster.Metrics = controller.Spec.Metrics.Enabled && hasMetrics(controller.Status.Version)
	cluster.MaxNodeCount, cluster.Extra = maxNodeCount, controller.Spec.ExtraConf
	cluster.NodeSets = p.slurmNodeSets(ctx, slurmconf.ParseNodeSets(present.Data[slurmconf.SlurmFile]))
	config.Data[slurmconf.SlurmFile] = cluster.SlurmConf()

	size := 0
	for _, text := range config.Data {
		size += len(text)
	}
	for _, data := range config.BinaryData {
		size += len(data)
	}
	if size > maxConfigBytes {
		return nil, conditions.Stall(conditions.ReasonInvalidSpec,
			"The files and scripts come to %d bytes, and %d fit: mount large ones from a volume", size, maxConfigBytes)
	}
	return config, p.Store.Ensure(ctx, controller, config)
}

func (p *pass) gatherFiles(ctx context.Context, config *corev1.ConfigMap, cluster *slurmconf.Cluster) (err error) {
	spec := p.controller.Spec
	if spec.JwksKeyRef != nil {
		if config.Data[slurmconf.JWKSFile], err = p.Store.ConfigMapValue(ctx, config.Namespace, *spec.JwksKeyRef); err != nil {
			return err
		}
		cluster.JWKS = true
	}
	for _, source := range []struct {
		refs  []v1beta1.ObjectReference
		names *[]string
	}{
		{spec.ConfigFileRefs, new([]string)},
		{spec.PrologScriptRefs, &cluster.Prologs},
		{spec.EpilogScriptRefs, &cluster.Epilogs},
		{spec.PrologSlurmctldScriptRefs, &cluster.SlurmctldPrologs},
		{spec.EpilogSlurmctldScriptRefs, &cluster.SlurmctldEpilogs},
	} {
		for _, ref := range source.refs {
			names, err := p.copyFiles(ctx, ref.Name, config)
			if err != nil {
				return err
			}
			*source.names = slices.Compact(slices.Sorted(slices.Values(append(*source.names, names...))))
		}
	}
	for name, text := range map[string]string{slurmconf.CgroupFile: slurmconf.DefaultCgroupConf, slurmconf.GresFile: slurmconf.DefaultGresConf} {
		if _, given := config.Data[name]; !given && config.BinaryData[name] == nil {
			config.Data[name] = text
		}
	}
	return nil
}

// copyFiles adds the keys of one ConfigMap, always from the Controller's own namespace, and returns them.
func (p *pass) copyFiles(ctx context.Context, name string, config *corev1.ConfigMap) ([]string, error) {
	var source corev1.ConfigMap
	if err := p.Store.Follow(ctx, config.Namespace, v1beta1.ObjectReference{Name: name}, &source); err != nil {
		return nil, err
	}
	files := slices.Concat(slices.Sorted(maps.Keys(source.Data)), slices.Sorted(maps.Keys(source.BinaryData)))
	for _, file := range files {
		if slices.Contains(reservedFiles, file) {
			return nil, conditions.Stall(conditions.ReasonInvalidSpec, "ConfigMap %s has the key %s, which is the operator's file: remove it, and use extraConf", name, file)
		}
		binary, isBinary := source.BinaryData[file]
		text := slurmconf.Normalize(source.Data[file])
		if earlier := cmp.Or(config.Data[file], string(config.BinaryData[file])); earlier != "" && earlier != text+string(binary) {
			return nil, conditions.Stall(conditions.ReasonInvalidSpec, "ConfigMap %s and another both supply the file %s: rename one key", name, file)
		}
		if !isBinary {
			config.Data[file] = text
			continue
		}
		if config.BinaryData == nil {
			config.BinaryData = map[string][]byte{}
		}
		config.BinaryData[file] = binary
	}
	return files, nil
}

// slurmNodeSets returns the lines for the cluster's NodeSets, given those that slurm.conf has now.
// slurmctld can crash on job records whose partition is gone, so a partition that is no longer
// wanted stays, closed, until a fresh read finds no record that names it.
func (p *pass) slurmNodeSets(ctx context.Context, present []slurmconf.NodeSet) []slurmconf.NodeSet {
	sets := map[string]slurmconf.NodeSet{}
	refused, autoscaled := map[string]bool{}, map[string]bool{}
	for i := range p.nodeSets {
		set := &p.nodeSets[i]
		name := member.SlurmName(set)
		if member.Admit(set, p.nodeSets) != nil {
			refused[name] = true
			continue
		}
		autoscaled[name] = set.Spec.Autoscaling != nil
		sets[name] = slurmconf.NodeSet{Name: name, Partition: set.Spec.Partition.Enabled, Config: set.Spec.Partition.Config, Closed: set.DeletionTimestamp != nil, Future: member.Future(set)}
	}
	for _, old := range present {
		wanted, stays := sets[old.Name]
		// A mistake in a NodeSet leaves its last good lines in force.
		if autoscaled[old.Name] && wanted.Future == nil {
			wanted.Future = old.Future
			sets[old.Name] = wanted
		}
		switch {
		case !stays && refused[old.Name]:
			sets[old.Name] = old
		case old.Partition && !wanted.Partition && p.mayHaveJobs(ctx, old.Name):
			old.Closed, old.Future = true, wanted.Future
			sets[old.Name] = old
			p.retired = append(p.retired, old.Name)
		}
	}
	return slices.SortedFunc(maps.Values(sets), func(a, b slurmconf.NodeSet) int { return cmp.Compare(a.Name, b.Name) })
}

func (p *pass) mayHaveJobs(ctx context.Context, partition string) bool {
	named := func() bool { return !p.view.Known() || len(p.view.JobsIn(partition)) > 0 }
	if !named() {
		p.view = p.cluster().Refresh(ctx)
	}
	return named()
}
