package slurmctld

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/restapi"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

func watcherID(key types.NamespacedName) string { return "Controller " + key.String() }

func (p *pass) cluster() *slurm.Cluster {
	return p.Pool.Cluster(client.ObjectKeyFromObject(p.controller))
}

func jwtKey(controller *v1beta1.Controller) *corev1.SecretKeySelector {
	return member.JWTKey(controller.Spec.JwtKeyRef, controller.Spec.JwtHs256KeyRef)
}

// connect points the poller at a slurmrestd and returns the RestApi that describes it.
func (p *pass) connect(ctx context.Context) (*v1beta1.RestApi, error) {
	defer func() { p.view = p.cluster().View() }()
	controller := p.controller
	restAPI, err := p.chooseRestAPI(ctx)
	if err != nil {
		return nil, err
	}
	var key []byte
	if ref := jwtKey(controller); ref != nil {
		key, err = p.Store.SecretValue(ctx, controller.Namespace, *ref)
	} else {
		err = conditions.Waiting(store.ReasonMissing, "Without spec.jwtKeyRef the operator cannot ask Slurm anything, and so never removes a worker: set it")
	}
	if err != nil {
		// A key that was deleted still opens the running slurmctld, so a connection that has it goes on.
		if !p.cluster().View().Known() {
			p.Pool.Disconnect(client.ObjectKeyFromObject(controller), err)
		}
		return restAPI, err
	}
	p.Pool.Connect(client.ObjectKeyFromObject(controller), strings.NewReplacer(
		"{service}", workload.Slurmrestd.ObjectName(restAPI.Name), "{namespace}", controller.Namespace,
		"{port}", strconv.Itoa(workload.Slurmrestd.ServicePort(restAPI.Spec.Service)),
	).Replace(p.RestURL), key)
	return restAPI, nil
}

// chooseRestAPI takes the oldest RestApi that runs pods, or else describes one of the operator's own.
// One in another namespace is never used: it would be handed a token that is as good as root.
func (p *pass) chooseRestAPI(ctx context.Context) (*v1beta1.RestApi, error) {
	var list v1beta1.RestApiList
	err := p.Store.Client.List(ctx, &list, client.InNamespace(p.controller.Namespace), store.DependingOn("Controller", client.ObjectKeyFromObject(p.controller)))
	if err != nil {
		return nil, err
	}
	declared := slices.DeleteFunc(list.Items, func(restAPI v1beta1.RestApi) bool {
		return restAPI.DeletionTimestamp != nil || (restAPI.Spec.Replicas != nil && *restAPI.Spec.Replicas == 0)
	})
	if len(declared) == 0 {
		return p.ownRestAPI(), nil
	}
	return new(slices.MinFunc(declared, func(a, b v1beta1.RestApi) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})), nil
}

// ownRestAPI is never stored, and so has no UID. Its pod may run wherever slurmctld's may.
func (p *pass) ownRestAPI() *v1beta1.RestApi {
	like := p.controller.Spec.Template.PodSpecWrapper
	own := &v1beta1.RestApi{ObjectMeta: metav1.ObjectMeta{Namespace: p.controller.Namespace, Name: p.controller.Name + "-operator"}}
	own.Spec.Replicas = new(int32(1))
	own.Spec.Slurmrestd.ImagePullPolicy = p.controller.Spec.Slurmctld.ImagePullPolicy
	own.Spec.Template.PodSpecWrapper.PodSpec = corev1.PodSpec{
		ImagePullSecrets: like.ImagePullSecrets, NodeSelector: like.NodeSelector, Tolerations: like.Tolerations, PriorityClassName: like.PriorityClassName,
	}
	return own
}

func (p *pass) ensureOwnRestAPI(ctx context.Context, chosen *v1beta1.RestApi) error {
	own := p.ownRestAPI()
	switch name := workload.Slurmrestd.ObjectName(own.Name); {
	case chosen == nil || jwtKey(p.controller) == nil:
		return nil
	case chosen.UID != "":
		return errors.Join(p.Store.Remove(ctx, p.controller, name, &appsv1.Deployment{}), p.Store.Remove(ctx, p.controller, name, &corev1.Service{}))
	}
	cluster, err := member.Of(ctx, p.Store, own.Namespace, p.controller)
	if err != nil {
		return err
	}
	deployment, err := restapi.Server{Store: p.Store, Settings: p.Settings, Cluster: cluster, Owner: p.controller, RestAPI: own, ForOperator: true}.Ensure(ctx)
	if err != nil || p.view.Known() || p.controller.DeletionTimestamp != nil {
		return err
	}
	return p.Store.AwaitPods(ctx, deployment)
}

func (p *pass) watchSlurm() {
	key, retired := client.ObjectKeyFromObject(p.controller), p.retired
	p.cluster().Watch(watcherID(key), slurm.Interest{
		Seen: p.view,
		Wake: func() { p.waker.Wake(key) },
		Differs: func(seen, next *slurm.View) bool {
			return seen.Release != next.Release || slices.ContainsFunc(retired, func(partition string) bool { return len(next.JobsIn(partition)) == 0 })
		},
	})
}
