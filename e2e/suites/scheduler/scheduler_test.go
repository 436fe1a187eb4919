//go:build e2e

// Package scheduler tests cluster-scheduler on kind, through its chart. The tests play the cluster provider.
package scheduler

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/schedulerlab"
	"quintet.dev/shared/await"
)

var suite = labtest.Suite{Operator: schedulerlab.Operator, Install: schedulerlab.Install}

func ask(t *testing.T, namespace, name, purpose string) *v1alpha1.ClusterRequest {
	request := &v1alpha1.ClusterRequest{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.ClusterRequestSpec{Purpose: purpose}}
	require.NoError(t, suite.Client.Create(t.Context(), request))
	return request
}

func granted(t *testing.T, request *v1alpha1.ClusterRequest) *v1alpha1.Cluster {
	t.Helper()
	await.Within(t, labtest.Patience, "the grant of "+request.Name, func() error { return await.IsReady(t.Context(), suite.Client, request) })
	cluster := &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: request.Status.Cluster.Namespace, Name: request.Status.Cluster.Name}}
	require.NoError(t, await.Reread(t.Context(), suite.Client, cluster))
	require.Contains(t, cluster.Finalizers, v1alpha1.BindingFinalizerPrefix+string(request.UID))
	return cluster
}

func awaitClusters(t *testing.T, count int, options ...client.ListOption) []v1alpha1.Cluster {
	t.Helper()
	var list v1alpha1.ClusterList
	await.Within(t, labtest.Patience, "the Clusters", func() error {
		if err := suite.Client.List(t.Context(), &list, options...); err != nil {
			return err
		}
		return await.Equal(count, len(list.Items))
	})
	return list.Items
}

// addConfig adds a value to the chart's ConfigMap until the test ends.
func addConfig(t *testing.T, key, text string) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: suite.Operator, Name: suite.Operator}}
	await.Edit(t, suite.Client, configMap, func() { configMap.Data[key] = text })
	t.Cleanup(func() {
		patch := client.MergeFrom(configMap.DeepCopy())
		delete(configMap.Data, key)
		assert.NoError(t, suite.Client.Patch(context.Background(), configMap, patch))
	})
}

func TestSmokeScheduler(t *testing.T) {
	namespace := suite.Begin(t)
	purpose := namespace
	first := ask(t, namespace, "first", purpose)
	await.Within(t, labtest.Patience, "the scheduler to lead", func() error {
		_, err := await.CurrentReady(t.Context(), suite.Client, first)
		return err
	})
	await.Reason(t, suite.Client, first, v1alpha1.ReasonUnknownPurpose)

	t.Log("A new purpose takes effect without a restart, and its spare goes to the next request")
	addConfig(t, "smoke.yaml", fmt.Sprintf(`scheduler: {purposeMappings: {%s: {spares: 1, maxClusters: 2,
  template: {metadata: {namespace: %s}, spec: {profile: example, tenancy: Exclusive}}}}}`, purpose, namespace))
	cluster := granted(t, first)
	spare := awaitClusters(t, 1, client.InNamespace(namespace), client.HasLabels{v1alpha1.SpareLabel})[0]
	assert.Equal(t, spare.UID, granted(t, ask(t, namespace, "second", purpose)).UID)

	t.Log("At the cap a request waits, and is served when the provider has torn a Cluster down")
	third := ask(t, namespace, "third", purpose)
	assert.Contains(t, await.Reason(t, suite.Client, third, v1alpha1.ReasonAtCapacity), "2 Clusters considered: 2 taken")
	await.Edit(t, suite.Client, cluster, func() { cluster.Finalizers = append(cluster.Finalizers, "provider.example/teardown") })
	require.NoError(t, suite.Client.Delete(t.Context(), first))
	await.Reason(t, suite.Client, first, v1alpha1.ReasonWaitingForClusterDeletion)
	await.Edit(t, suite.Client, cluster, func() { cluster.Finalizers = nil })
	await.Gone(t, suite.Client, first)
	granted(t, third)

	table, err := suite.Kubectl(t.Context(), "get", "creq", "--namespace", namespace, "--field-selector", "status.phase=Granted")
	require.NoError(t, err)
	assert.Contains(t, table, "Bound to Cluster "+namespace+"/"+spare.Name+", a spare")
}

func TestABurstSurvivesARestartAndLeavesNothingBehind(t *testing.T) {
	namespace := suite.Begin(t)
	var requests []*v1alpha1.ClusterRequest
	for i := range 30 {
		requests = append(requests, ask(t, namespace, fmt.Sprint("r", i), "workload"))
		if i == 15 {
			require.NoError(t, suite.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(suite.Operator)))
		}
	}
	for _, request := range requests {
		assert.LessOrEqual(t, len(granted(t, request).Finalizers), 3)
	}
	awaitClusters(t, 10, client.InNamespace(namespace))

	doomed := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	require.NoError(t, suite.Client.Delete(t.Context(), doomed))
	await.Within(t, labtest.Patience, "the namespace to go", func() error { return await.Absent(t.Context(), suite.Client, doomed) })
}

func TestABadConfigurationKeepsTheLastGoodOne(t *testing.T) {
	namespace := suite.Begin(t)
	granted(t, ask(t, namespace, "before", "workload"))
	addConfig(t, "mistake.yaml", "scheduler: {strategy: "+namespace+"}")
	await.Until(t, "the Event", func() error {
		events, err := suite.Kubectl(t.Context(), "events", "--namespace", suite.Operator, "--for", "configmap/"+suite.Operator)
		if err == nil && !strings.Contains(events, namespace) {
			err = fmt.Errorf("the Events are:\n%s", events)
		}
		return err
	})
	granted(t, ask(t, namespace, "after", "workload"))
}
