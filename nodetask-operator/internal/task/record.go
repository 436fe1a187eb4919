package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

const (
	defaultParallelism = 5
	suffixLength       = 6
)

func randomWord(length int) string { return strings.ToLower(rand.Text()[:length]) }

func runID(task *v1beta1.NodeTask) string {
	return cmp.Or(task.Labels[v1beta1.LabelRun], task.Annotations[v1beta1.AnnotationJob], task.Status.RunID)
}

// store patches the task if change alters it, and fails if someone else wrote first.
func (p *pass) store(ctx context.Context, change func(*v1beta1.NodeTask)) error {
	changed := p.task.DeepCopy()
	change(changed)
	if equality.Semantic.DeepEqual(changed, p.task) {
		return nil
	}
	if err := operator.Patch(ctx, p.cached, p.task, changed); err != nil {
		return fmt.Errorf("storing the task's progress: %w", err)
	}
	p.task = changed
	return nil
}

// identify fixes the run id and the names, in one write with the finalizer.
func (p *pass) identify(ctx context.Context) error {
	run := runID(p.task)
	if run == "" {
		stem := p.task.Name[:min(len(p.task.Name), validation.LabelValueMaxLength-1-suffixLength)]
		run = strings.TrimRight(stem, ".") + "-" + randomWord(suffixLength)
	}
	if len(validation.IsDNS1123Subdomain(run))+len(validation.IsValidLabelValue(run)) > 0 {
		return conditions.Stall(conditions.ReasonInvalidSpec, "The run id %q cannot name a Job: remove the label %s and the annotation %s", run, v1beta1.LabelRun, v1beta1.AnnotationJob)
	}
	names := plan.StoredNames(p.task)
	if len(names) == 0 {
		names = plan.ChooseNames(p.task.Spec, func() string { return randomWord(suffixLength) }, func(name string) bool { return p.snapshot.Nodes.Named(name) != nil })
	}
	encoded, err := json.Marshal(names)
	if err != nil {
		return err
	}
	return p.store(ctx, func(task *v1beta1.NodeTask) {
		controllerutil.AddFinalizer(task, v1beta1.Finalizer)
		metav1.SetMetaDataLabel(&task.ObjectMeta, v1beta1.LabelRun, run)
		metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationJob, run)
		metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationConfigMap, run)
		if !plan.IsReinstall(task) {
			task.Spec.NodeNamesOverride = names
			metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationNodeNames, string(encoded))
		}
		if plan.IsCompleted(task) {
			metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationCompleted, "true")
		}
	})
}

func (p *pass) observe(ctx context.Context) (err error) {
	spec, s := p.task.Spec, &p.snapshot
	s.RunID, s.Reinstall, s.ProxyNode = runID(p.task), plan.IsReinstall(p.task), spec.ProxyNode
	s.Parallelism = int(cmp.Or(spec.Parallelism, defaultParallelism))
	s.Machines = plan.Roster(plan.StoredNames(p.task))
	if p.access, err = plan.Validate(spec, s.Machines); err != nil {
		return err
	}
	if s.Progress, err = plan.ReadProgress(p.task); err != nil {
		return err
	}
	reports, orders := &corev1.ConfigMap{}, &corev1.Secret{}
	for _, helper := range []client.Object{reports, orders} {
		if err := p.live.Get(ctx, p.helperKey(), helper); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if p.owns(reports) {
		s.Reports = exchange.ReadReports(reports)
	}
	if p.owns(orders) && json.Unmarshal(orders.Data[exchange.OrdersKey], &p.standing) != nil {
		p.standing = exchange.Orders{}
	}
	return p.observeLocks(ctx, p.cached)
}

func (p *pass) observeLocks(ctx context.Context, from client.Reader) error {
	var tasks v1beta1.NodeTaskList
	if err := from.List(ctx, &tasks, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	p.snapshot.Locks = plan.Locks(tasks.Items, p.task.Name)
	return nil
}

// decideAndStore decides, labels the Nodes that have arrived and stores the marks. A Node that
// cannot be labelled holds up no other, so that error is returned apart.
func (p *pass) decideAndStore(ctx context.Context) (labelling, err error) {
	p.decisions = plan.Decide(p.snapshot)
	if slices.ContainsFunc(p.decisions, p.allowsMore) {
		p.claiming.Lock()
		defer p.claiming.Unlock()
		if err := errors.Join(p.observeNodes(ctx, p.live), p.observeLocks(ctx, p.live)); err != nil {
			return nil, err
		}
		p.decisions = plan.Decide(p.snapshot)
	}
	progress, done := plan.Progress{}, 0
	for _, decision := range p.decisions {
		if decision.Finish != nil {
			if err := p.finishNode(ctx, decision); err != nil {
				labelling = cmp.Or(labelling, err)
			} else {
				decision.Mark = plan.Done
			}
		}
		if decision.Mark != "" {
			progress[decision.Address] = decision.Mark
		}
		if decision.Mark == plan.Done {
			done++
		}
	}
	return labelling, p.store(ctx, func(task *v1beta1.NodeTask) {
		if _, stored := task.Annotations[v1beta1.AnnotationProgress]; stored || len(progress) > 0 {
			metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationProgress, progress.String())
		}
		if done == len(p.decisions) {
			metav1.SetMetaDataAnnotation(&task.ObjectMeta, v1beta1.AnnotationCompleted, "true")
		}
	})
}

// allowsMore reports whether a decision goes beyond the standing orders.
func (p *pass) allowsMore(d plan.Decision) bool {
	newPermit := d.Permit != "" && d.Permit != p.standing.Machines[d.Address].Permit
	return newPermit || len(d.Delete) > 0 || (d.Mark.Holds() && !p.snapshot.Progress[d.Address].Holds())
}
