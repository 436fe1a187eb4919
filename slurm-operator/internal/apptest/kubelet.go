package apptest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/workload"
)

// Images with which the Kubelet's pods misbehave.
const (
	// BrokenImage cannot be pulled.
	BrokenImage = "broken"
	// SilentImage becomes ready, but never registers.
	SilentImage = "silent"
)

// Kubelet plays the scheduler and the kubelets for a World's workers. It runs no preStop
// hook, so that a record outlives its pod unless the operator deletes it.
type Kubelet struct {
	world *World

	mu sync.Mutex
	// slurmNames holds the pods that run slurmd.
	slurmNames   map[string]string
	started      map[types.UID]bool
	shownIdle    map[string]bool
	allowKilling bool
	stuck        bool
}

// kubelets is how many pods are worked on at once.
const kubelets = 8

func startKubelet(w *World) *Kubelet {
	k := &Kubelet{world: w, slurmNames: map[string]string{}, started: map[types.UID]bool{}, shownIdle: map[string]bool{}}
	ctx, queue := w.T.Context(), workqueue.NewTyped[string]()
	clientset, err := kubernetes.NewForConfig(w.Env.Config)
	require.NoError(w.T, err)
	informer := coreinformers.NewFilteredPodInformer(clientset, w.Namespace, 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector = workload.LabelName + "=" + workload.Slurmd.Name
	})
	enqueue := func(obj any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(obj) // A pod always has one.
		queue.Add(key)
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }, DeleteFunc: enqueue})
	require.NoError(w.T, err)

	var running sync.WaitGroup
	w.T.Cleanup(running.Wait)
	running.Go(func() {
		informer.RunWithContext(ctx)
		queue.ShutDown()
	})
	for range kubelets {
		running.Go(func() {
			for key, stop := queue.Get(); !stop; key, stop = queue.Get() {
				cached, _, _ := informer.GetStore().GetByKey(key)
				pod, exists := cached.(*corev1.Pod)
				if k.noteIdle(key, pod); exists {
					// A failure means that the pod has changed again, and so brings another event.
					_ = k.sync(ctx, pod.DeepCopy())
				}
				queue.Done(key)
			}
		})
	}
	return k
}

func (k *Kubelet) noteIdle(key string, pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.shownIdle, key)
	if pod != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == v1beta1.PodConditionPrefix+"Idle" }) {
		k.shownIdle[key] = true
	}
}

// ShownIdle counts the pods whose conditions say that Slurm has them idle.
func (k *Kubelet) ShownIdle() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.shownIdle)
}

// AllowKilling lets the operator delete pods that are not drained.
func (k *Kubelet) AllowKilling() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.allowKilling = true
}

// Freeze leaves deleted pods terminating, as on a dead Node.
func (k *Kubelet) Freeze() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stuck = true
}

// Started counts the pods that have run so far.
func (k *Kubelet) Started() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.started)
}

func (k *Kubelet) mayRunJobs(pod string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.allowKilling && k.world.Slurm.MayRunJobs(k.slurmNames[pod])
}

// HostOf names the Node on which a StatefulSet-mode pod lands. It exists only if the test makes it.
func (w *World) HostOf(pod string) string { return w.Namespace + "-" + pod }

func (k *Kubelet) sync(ctx context.Context, pod *corev1.Pod) error {
	c := k.world.Client
	switch {
	case pod.DeletionTimestamp != nil:
		k.mu.Lock()
		delete(k.slurmNames, pod.Name)
		stuck := k.stuck
		k.mu.Unlock()
		if stuck {
			return nil
		}
		return c.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case pod.Spec.NodeName == "":
		host := k.world.HostOf(pod.Name)
		if affinity := pod.Spec.Affinity; pod.GenerateName != "" {
			host = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
		}
		return c.SubResource("binding").Create(ctx, pod, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: host},
		})
	case pod.Status.Phase != corev1.PodPending || len(pod.Status.ContainerStatuses) > 0:
		return nil
	case pod.Spec.Containers[0].Image == BrokenImage:
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "slurmd", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
		return c.Status().Update(ctx, pod)
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	if err := c.Status().Update(ctx, pod); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.started[pod.UID] = true; pod.Spec.Containers[0].Image != SilentImage {
		record := registration(pod)
		k.slurmNames[pod.Name] = record.Name
		k.world.Slurm.Register(record)
	}
	return nil
}

func registration(pod *corev1.Pod) slurmtest.Node {
	main := pod.Spec.Containers[0]
	record := slurmtest.Node{Name: pod.Spec.Hostname, Registration: fmt.Sprint(main.Resources.Limits.Memory())}
	if pod.Spec.HostNetwork {
		record.Name = pod.Spec.NodeName
	}
	if i := slices.Index(main.Args, "--conf"); i >= 0 {
		for parameter := range strings.FieldsSeq(strings.Trim(main.Args[i+1], "'")) {
			switch key, value, _ := strings.Cut(parameter, "="); key {
			case "Features":
				record.Features = strings.Split(value, ",")
			case "Gres":
				record.GRES = value
			}
		}
	}
	return record
}
