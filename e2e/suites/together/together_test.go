//go:build e2e

// Package together runs all five operators in one cluster, then upgrades and uninstalls them under running work.
package together

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/monitoring"
	"quintet.dev/e2e/internal/nodetasklab"
	"quintet.dev/e2e/internal/openstacklab"
	"quintet.dev/e2e/internal/schedulerlab"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/e2e/internal/yunikornlab"
	"quintet.dev/shared/await"
)

// part is one operator's share of the story.
type part struct {
	operator string
	install  func(context.Context, *lab.Lab) error
	// begin starts work that lasts through the story.
	begin func(*story, *testing.T)
	// goesOn checks that work, and must not need the operator.
	goesOn func(*story, *testing.T)
	// works has the operator do something new.
	works func(*story, *testing.T)
}

var (
	cloud *openstacklab.Cloud

	// They are uninstalled in this order, so the slowest are asked for new work least often.
	parts = []part{
		{openstacklab.Operator, installOpenStack, (*story).makeVM, (*story).vmRuns, (*story).makeAndRemoveVM},
		{nodetasklab.Operator, nodetasklab.Install, (*story).joinMachine, (*story).nodeIsReady, (*story).adoptMachine},
		{slurmlab.Operator, slurmlab.Install, (*story).startJob, (*story).jobRuns, (*story).addAndRemoveWorker},
		{yunikornlab.Operator, yunikornlab.Install, (*story).startGang, (*story).gangRuns, (*story).admitMember},
		{schedulerlab.Operator, schedulerlab.Install, (*story).requestClusters, (*story).grantsHold, (*story).grantAndRelease},
	}
)

func installOpenStack(ctx context.Context, l *lab.Lab) (err error) {
	cloud, err = openstacklab.Install(ctx, l)
	return err
}

func installAll(ctx context.Context, l *lab.Lab) error {
	for _, p := range parts {
		if err := p.install(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", p.operator, err)
		}
	}
	return nil
}

func TestAllFiveThroughUpgradeAndUninstall(t *testing.T) {
	suite := labtest.Suite{Operator: slurmlab.Operator, Install: installAll}
	for _, p := range parts {
		suite.Others = append(suite.Others, p.operator)
	}
	// Another version is another program, so the upgrade replaces every operator's pod.
	t.Setenv("VERSION", "0.0.1")
	namespace := suite.Begin(t)
	s := &story{Lab: suite.Lab, whole: t, namespace: namespace}
	step := func(name string, run func(t *testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}

	for _, p := range parts {
		step("begin "+p.operator, func(t *testing.T) { p.begin(s, t) })
	}
	step("the dashboard and the alerts find their metrics", func(t *testing.T) { require.NoError(t, monitoring.Check(t.Context(), s.Lab)) })
	managed := s.pods(t)
	check := func(t *testing.T, installed []part) {
		for _, p := range installed {
			p.works(s, t)
		}
		for _, p := range parts {
			p.goesOn(s, t)
		}
		require.Subset(t, s.pods(t), managed, "a managed pod was replaced or restarted")
	}

	t.Setenv("VERSION", "0.0.2")
	for _, p := range parts {
		step("upgrade "+p.operator, func(t *testing.T) {
			before := s.image(t, p.operator)
			require.NoError(t, p.install(t.Context(), s.Lab))
			require.NotEqual(t, before, s.image(t, p.operator))
		})
	}
	step("all work after the upgrade", func(t *testing.T) { check(t, parts) })

	for i, p := range parts {
		step("uninstall "+p.operator, func(t *testing.T) {
			_, err := s.Helm(t.Context(), "uninstall", p.operator, "--namespace", p.operator, "--cascade=foreground", "--wait")
			require.NoError(t, err)
			check(t, parts[i+1:])
		})
	}

	step("installed again, they take up their objects", func(t *testing.T) {
		require.NoError(t, installAll(t.Context(), s.Lab))
		check(t, parts[1:])
		s.finishJob(t)
		s.removeVM(t)
	})
}

// pods describes the pods of the story's namespace in a way that changes when one is replaced or restarted.
func (s *story) pods(t *testing.T) (described []string) {
	await.Within(t, labtest.Patience, "the pods to run", func() error {
		var pods corev1.PodList
		err := s.Client.List(t.Context(), &pods, client.InNamespace(s.namespace))
		described = nil
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp != nil {
				continue
			}
			err = errors.Join(err, await.Equal(pod.Name+" Running", pod.Name+" "+string(pod.Status.Phase)))
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				described = append(described, pod.Name+" "+container.Name+" "+container.ContainerID)
			}
		}
		return err
	})
	return described
}

func (s *story) image(t *testing.T, operator string) string {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: operator, Name: operator}}
	require.NoError(t, await.Reread(t.Context(), s.Client, deployment))
	return deployment.Spec.Template.Spec.Containers[0].Image
}
