package accounting

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

func (r *Reconciler) ensureStatefulSet(ctx context.Context, accounting *v1beta1.Accounting) error {
	daemon, spec := workload.Slurmdbd, accounting.Spec
	hashes, err := member.KeyHashes(ctx, r.Store, accounting.Namespace, spec.SlurmKeyRef, *jwtKey(accounting))
	if err != nil {
		return err
	}
	directory, err := member.Directory(ctx, r.Store, accounting.Namespace, spec.SssdConfRef)
	if err != nil {
		return err
	}
	files, err := r.ensureFiles(ctx, accounting)
	if err != nil {
		return err
	}
	// The key is mixed in so that whoever can read pods cannot test guesses at the password.
	salt, err := r.Store.SecretValue(ctx, accounting.Namespace, spec.SlurmKeyRef)
	if err != nil {
		return err
	}
	hashes[workload.SlurmdbdConfHash] = workload.Hash(files.Data, salt)
	image, err := r.image(ctx, accounting)
	if err != nil {
		return err
	}

	main := daemon.Container(image)
	main.VolumeMounts = []corev1.VolumeMount{{Name: "slurm-pidfile", MountPath: "/run"}}
	pod := workload.Pod{
		Daemon: daemon, Owner: accounting, Annotations: hashes, Template: spec.Template,
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{main}, Volumes: []corev1.Volume{workload.MemoryVolume("slurm-pidfile")},
			SecurityContext: workload.RunAs(workload.SlurmUID),
		},
		Containers: map[string]v1beta1.ContainerWrapper{daemon.Name: spec.Slurmdbd},
	}
	// Before 25.11, slurmdbd refuses a slurmdbd.conf that is not its own at exactly 0600.
	workload.CopyFiles(&pod.Spec,
		corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: files.Name}}},
		workload.SecretFile(spec.SlurmKeyRef, slurmconf.SlurmKeyFile), workload.SecretFile(*jwtKey(accounting), slurmconf.JWTKeyFile))
	// That container has no field of its own, and a namespace with a quota refuses one without resources.
	pod.Spec.InitContainers[0].Resources = corev1.ResourceRequirements{Limits: spec.Slurmdbd.Resources.Limits, Requests: spec.Slurmdbd.Resources.Requests}
	directory.AddSidecar(&pod)
	template, err := pod.Build()
	if err != nil {
		return err
	}
	set := daemon.StatefulSet(accounting, template)
	if err := r.Store.Ensure(ctx, accounting, set); err != nil {
		return err
	}
	return r.Store.AwaitPods(ctx, set)
}

func (r *Reconciler) image(ctx context.Context, accounting *v1beta1.Accounting) (string, error) {
	wanted, err := member.SlurmdbdImage(ctx, r.Store, accounting)
	if err != nil {
		return "", err
	}
	running, err := r.Store.RunningImage(ctx, workload.Slurmdbd, accounting.Namespace, accounting.Name)
	return r.Settings.Image(workload.Slurmdbd, wanted, running), err
}

// ensureFiles keeps slurmdbd.conf in a Secret, since it holds the database's password.
func (r *Reconciler) ensureFiles(ctx context.Context, accounting *v1beta1.Accounting) (*corev1.Secret, error) {
	daemon, spec, storage := workload.Slurmdbd, accounting.Spec, accounting.Spec.StorageConfig
	name := daemon.ObjectName(accounting.Name)
	password, err := r.Store.SecretValue(ctx, accounting.Namespace, storage.PasswordKeyRef)
	if err != nil {
		return nil, err
	}
	text, err := slurmconf.Accounting{
		Hostname: name + "-0", JWKS: spec.JwksKeyRef != nil, Extra: spec.ExtraConf,
		Server: slurmconf.Address{Host: storage.Host, Port: storage.Port}, Database: storage.Database, User: storage.Username, Password: string(password),
	}.SlurmdbdConf()
	if err != nil {
		return nil, conditions.Stall(conditions.ReasonInvalidSpec, "slurmdbd.conf cannot hold the password in Secret %s, as %v: choose another", storage.PasswordKeyRef.Name, err)
	}
	files := &corev1.Secret{ObjectMeta: daemon.Meta(accounting, name, v1beta1.Metadata{}), Data: map[string][]byte{slurmconf.SlurmdbdFile: []byte(text)}}
	if spec.JwksKeyRef != nil {
		keys, err := r.Store.ConfigMapValue(ctx, accounting.Namespace, *spec.JwksKeyRef)
		if err != nil {
			return nil, err
		}
		files.Data[slurmconf.JWKSFile] = []byte(keys)
	}
	return files, r.Store.Ensure(ctx, accounting, files)
}
