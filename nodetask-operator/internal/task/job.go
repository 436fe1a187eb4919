package task

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/worker"
	"quintet.dev/shared/conditions"
)

// annotationImages, on a Job, shows whether it was made with the present settings.
const annotationImages = "quintet.dev/images"

func (p *pass) job() *batchv1.Job {
	container := corev1.Container{
		Name: "worker", Image: p.WorkerImage,
		Args: []string{worker.Command, "--namespace", p.CredentialNamespace, "--run", p.snapshot.RunID},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	pod := corev1.PodSpec{
		NodeName: p.task.Spec.ProxyNode, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		ServiceAccountName: p.snapshot.RunID, RestartPolicy: corev1.RestartPolicyOnFailure, EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
	}
	if p.BundleImage != "" {
		const program = "/program/nodetask-operator"
		pod.Volumes = []corev1.Volume{{Name: "program", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		container.VolumeMounts = []corev1.VolumeMount{{Name: "program", MountPath: "/program"}}
		copier := container
		copier.Name, copier.Args = "copy-program", []string{worker.CopyCommand, program}
		pod.InitContainers = []corev1.Container{copier}
		container.Image, container.Command = p.BundleImage, []string{program}
	}
	pod.Containers = []corev1.Container{container}
	for _, name := range p.WorkerPullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	job := &batchv1.Job{ObjectMeta: p.helperMeta(), Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(math.MaxInt32)), PodReplacementPolicy: new(batchv1.Failed),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.helperMeta().Labels}, Spec: pod},
	}}
	job.Annotations = map[string]string{annotationImages: digest(append([]string{p.WorkerImage, p.BundleImage}, p.WorkerPullSecrets...)...)}
	return job
}

func hasEnded(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// awaitPredecessor keeps two programs from working on the same machines.
func (p *pass) awaitPredecessor(ctx context.Context) error {
	var job batchv1.Job
	if err := p.live.Get(ctx, p.helperKey(), &job); err != nil || !isPredecessors(&job) || hasEnded(&job) {
		return client.IgnoreNotFound(err)
	}
	return conditions.Waiting(v1beta1.ReasonPreviousJobRunning, "Waiting for the previous operator's Job %s to end; delete it if it is stuck", p.helperKey())
}

func (p *pass) runJob(ctx context.Context) error {
	want, present := p.job(), &batchv1.Job{}
	if err := p.ensure(ctx, want, present, func() bool {
		return !hasEnded(present) && present.Annotations[annotationImages] == want.Annotations[annotationImages]
	}); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := p.cached.List(ctx, &pods, client.InNamespace(p.CredentialNamespace), client.MatchingLabels(want.Labels)); err != nil {
		return err
	}
	p.workerTrouble = workerTrouble(p.helperKey(), pods.Items)
	return nil
}

// workerTrouble is empty if a pod runs.
func workerTrouble(job client.ObjectKey, pods []corev1.Pod) string {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	trouble := fmt.Sprintf("Job %s has no pod yet; if that lasts, its Events say why", job)
	for _, pod := range pods {
		if !pod.DeletionTimestamp.IsZero() {
			continue
		}
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil }) {
			return ""
		}
		why := cmp.Or(pod.Status.Message, "it is starting")
		for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
			if waiting := status.State.Waiting; waiting != nil && waiting.Message != "" {
				why = waiting.Reason + ": " + waiting.Message
			}
			if last := status.LastTerminationState.Terminated; last != nil && last.Message != "" {
				why = last.Reason + ": " + last.Message
			}
		}
		trouble = fmt.Sprintf("The worker pod %s/%s does not run: %s", pod.Namespace, pod.Name, why)
	}
	return trouble
}
