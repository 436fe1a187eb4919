package hypershift

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// View is a pointer to one of this package's views.
type View interface{ groupKind() schema.GroupKind }

func (*AgentMachine) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "capi-provider.agent-install.openshift.io", Kind: "AgentMachine"}
}

func (*Machine) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}
}

func (*Agent) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "agent-install.openshift.io", Kind: "Agent"}
}

func (*InfraEnv) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "agent-install.openshift.io", Kind: "InfraEnv"}
}

func (*NodePool) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "hypershift.openshift.io", Kind: "NodePool"}
}

func (*HostedCluster) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: "hypershift.openshift.io", Kind: "HostedCluster"}
}

func emptyViews() []View {
	return []View{&AgentMachine{}, &Machine{}, &Agent{}, &InfraEnv{}, &NodePool{}, &HostedCluster{}}
}

// toView returns nil for an object of another kind.
func toView(in any) (View, error) {
	if obj, ok := in.(*unstructured.Unstructured); ok {
		for _, view := range emptyViews() {
			if view.groupKind() == obj.GroupVersionKind().GroupKind() {
				return view, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, view)
			}
		}
	}
	return nil, nil
}

// Trim is a cache transform that keeps of these objects only what their views hold.
func Trim(in any) (any, error) {
	view, err := toView(in)
	if view == nil || err != nil {
		return in, err
	}
	obj := in.(*unstructured.Unstructured)
	// An Agent's annotations repeat its whole inventory.
	kept := map[string]string{}
	for _, key := range []string{nodePoolAnnotation, PausedAnnotation, holderNamespaceAnnotation, v1alpha1.AnnotationDemandOwner} {
		if value, ok := obj.GetAnnotations()[key]; ok {
			kept[key] = value
		}
	}
	if obj.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(view); err == nil {
		obj.SetAnnotations(kept)
		obj.SetManagedFields(nil)
	}
	return obj, err
}

// Reader reads at whichever version the API server prefers; the fields in the views are the same in all.
type Reader struct {
	reader client.Reader
	mapper meta.RESTMapper
}

func (r Reader) object(view View) (*unstructured.Unstructured, error) {
	mapping, err := r.mapper.RESTMapping(view.groupKind())
	if meta.IsNoMatchError(err) {
		return nil, conditions.Stall(v1alpha1.ReasonDependencyMissing, "The cluster has no CRD for %s; install HyperShift with its Agent platform", view.groupKind())
	}
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(mapping.GroupVersionKind)
	return obj, nil
}

// Get returns nil if there is no such object.
func Get[V View](ctx context.Context, r Reader, namespace, name string) (none V, err error) {
	obj, err := r.object(none)
	if err != nil {
		return none, err
	}
	if err := r.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj); err != nil {
		return none, client.IgnoreNotFound(err)
	}
	view, err := toView(obj)
	return view.(V), err
}

// List returns the objects that the options select.
func List[V View](ctx context.Context, r Reader, options ...client.ListOption) ([]V, error) {
	var none V
	obj, err := r.object(none)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(obj.GroupVersionKind().GroupVersion().WithKind(obj.GetKind() + "List"))
	if err := r.reader.List(ctx, list, options...); err != nil {
		return nil, err
	}
	views := make([]V, len(list.Items))
	for i := range list.Items {
		view, err := toView(&list.Items[i])
		if err != nil {
			return nil, err
		}
		views[i] = view.(V)
	}
	return views, nil
}

// API is the way to these objects.
type API struct {
	Cached, Live Reader

	manager   manager.Manager
	listeners []func(context.Context, View)

	mu      sync.Mutex
	watched map[schema.GroupKind]bool
}

// NewAPI watches nothing until Watch is called.
func NewAPI(mgr manager.Manager) *API {
	return &API{
		Cached: Reader{mgr.GetCache(), mgr.GetRESTMapper()}, Live: Reader{mgr.GetAPIReader(), mgr.GetRESTMapper()},
		manager: mgr, watched: map[schema.GroupKind]bool{},
	}
}

// OnChange has listener called with every object that appears, changes or goes. It is for set-up.
func (a *API) OnChange(listener func(context.Context, View)) {
	a.listeners = append(a.listeners, listener)
}

const linkIndex = "link"

// Linked selects, from the cache, the Agents with a fingerprint, or the AgentMachines with a name, a UID or an Agent's name.
func Linked(key string) client.ListOption { return client.MatchingFields{linkIndex: key} }

func links(obj client.Object) []string {
	view, _ := toView(obj) // Trim has converted it once already.
	switch view := view.(type) {
	case *Agent:
		return view.Fingerprints()
	case *AgentMachine:
		return []string{view.Name, string(view.UID), view.AgentName()}
	}
	return nil
}

// Watch starts the watches that do not run yet. Passes call it, rather than set-up, so that a missing
// CRD is a condition and an operator without pools caches nothing.
func (a *API) Watch(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, view := range emptyViews() {
		if a.watched[view.groupKind()] {
			continue
		}
		obj, err := a.Cached.object(view)
		if err != nil {
			return err
		}
		informer, err := a.manager.GetCache().GetInformer(ctx, obj)
		if err == nil {
			err = a.manager.GetCache().IndexField(ctx, obj, linkIndex, links)
		}
		if err == nil {
			_, err = informer.AddEventHandler(a.handler(context.WithoutCancel(ctx)))
		}
		if err != nil {
			return fmt.Errorf("watching %s: %w", view.groupKind(), err)
		}
		a.watched[view.groupKind()] = true
	}
	return nil
}

func (a *API) handler(ctx context.Context) toolscache.ResourceEventHandler {
	notify := func(obj any) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if view, err := toView(obj); view != nil && err == nil {
			for _, listener := range a.listeners {
				listener(ctx, view)
			}
		}
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }}
}

type patchMeta struct {
	// ResourceVersion makes the patch fail if the object has changed since it was read.
	ResourceVersion string            `json:"resourceVersion"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

func (h *Header) object() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(h.GroupVersionKind())
	obj.SetNamespace(h.Namespace)
	obj.SetName(h.Name)
	return obj
}

func patch[Spec any](ctx context.Context, c client.Writer, target *Header, metadata patchMeta, spec Spec) error {
	metadata.ResourceVersion = target.ResourceVersion
	text, err := json.Marshal(struct {
		Metadata patchMeta `json:"metadata"`
		Spec     Spec      `json:"spec"`
	}{metadata, spec})
	if err != nil {
		return err
	}
	obj := target.object()
	if err := c.Patch(ctx, obj, client.RawPatch("application/merge-patch+json", text)); err != nil {
		return fmt.Errorf("patching %s %s: %w", target.Kind, target.Name, err)
	}
	target.ResourceVersion = obj.GetResourceVersion()
	return nil
}

// Claim marks an AgentMachine as one pool's, and narrows its choice to the Agent that is made for it.
func (a *API) Claim(ctx context.Context, m *AgentMachine, claim string) error {
	var spec struct {
		Selector struct {
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"agentLabelSelector"`
	}
	spec.Selector.MatchLabels = map[string]string{v1alpha1.LabelAgentMachine: LabelValue(m.Name)}
	return patch(ctx, a.manager.GetClient(), &m.Header, patchMeta{Annotations: map[string]string{v1alpha1.AnnotationDemandOwner: claim}}, spec)
}

// Configure writes labels and settings in one patch, which fails if the provider has taken the Agent meanwhile.
func (a *API) Configure(ctx context.Context, agent *Agent, labels map[string]string, settings AgentSettings) error {
	return patch(ctx, a.manager.GetClient(), &agent.Header, patchMeta{Labels: labels}, settings)
}

// Unapprove keeps the provider from taking an Agent.
func (a *API) Unapprove(ctx context.Context, agent *Agent) error {
	if !agent.Spec.Approved {
		return nil
	}
	return a.Configure(ctx, agent, nil, AgentSettings{})
}

// Delete deletes an Agent that is still exactly as it was read.
func (a *API) Delete(ctx context.Context, agent *Agent) error {
	return client.IgnoreNotFound(a.manager.GetClient().Delete(ctx, agent.object(), client.Preconditions{UID: &agent.UID, ResourceVersion: &agent.ResourceVersion}))
}
