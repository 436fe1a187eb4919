// Package schedulerlab runs cluster-scheduler in the lab. No provider runs there, so its Clusters stay descriptions.
package schedulerlab

import (
	"context"
	"fmt"
	"log"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/e2e/internal/lab"
)

const (
	// Operator names the module, its chart and its namespace.
	Operator = "cluster-scheduler"
	// PoolNamespace holds the Exclusive Clusters of examples/config.yaml.
	PoolNamespace = "clusters"

	demoNamespace = "cluster-requests"
)

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// Install installs the chart with examples/config.yaml, and the profile and namespace that this names.
func Install(ctx context.Context, l *lab.Lab) error {
	if err := l.Apply(ctx, PoolNamespace, ""); err != nil {
		return err
	}
	if err := l.Install(ctx, Operator, "--set-file", "configText="+l.Path(Operator, "examples", "config.yaml")); err != nil {
		return err
	}
	return l.ApplyFile(ctx, PoolNamespace, Operator, "examples", "profile.yaml")
}

// ApplyExample applies examples/requests.yaml and waits for its grants. It first deletes the requests of an earlier demo, which keep purpose ci at its cap.
func ApplyExample(ctx context.Context, l *lab.Lab, namespace string) error {
	if _, err := l.Kubectl(ctx, "delete", "--namespace", demoNamespace, "--all", "--timeout=3m", "clusterrequests"); err != nil {
		return err
	}
	if err := l.ApplyFile(ctx, namespace, Operator, "examples", "requests.yaml"); err != nil {
		return err
	}
	_, err := l.Kubectl(ctx, "wait", "--namespace", namespace, "--for=condition=Ready", "--timeout=3m", "clusterrequests", "shop", "blog", "nightly")
	return err
}

// Demo shows requests that share a Cluster, one that gets a spare, and one that waits at the cap.
func Demo(ctx context.Context, l *lab.Lab) error {
	if err := Install(ctx, l); err != nil {
		return err
	}
	log.Print("Applying cluster-scheduler/examples/requests.yaml, then requests for purpose ci until it is at its cap")
	if err := ApplyExample(ctx, l, demoNamespace); err != nil {
		return err
	}
	for _, name := range []string{"release", "weekly"} {
		request := fmt.Sprintf("apiVersion: %s\nkind: ClusterRequest\nmetadata: {name: %s}\nspec: {purpose: ci}", v1alpha1.SchemeGroupVersion, name)
		if err := l.Apply(ctx, demoNamespace, request); err != nil {
			return err
		}
		if _, err := l.Kubectl(ctx, "wait", "--namespace", demoNamespace, "--for=jsonpath={.status.phase}", "--timeout=3m", "clusterrequest/"+name); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"get", "clusterrequests", "--namespace", demoNamespace},
		{"get", "clusters.clusters.openmcp.cloud", "--all-namespaces"},
	} {
		table, err := l.Kubectl(ctx, args...)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ kubectl %s\n%s\n", strings.Join(args, " "), table)
	}
	fmt.Println(strings.Join([]string{
		"\nA cluster provider would now build these Clusters; the lab has none.\nTry next: free a place, and watch the waiting request take it.",
		"kubectl -n " + demoNamespace + " delete clusterrequest nightly",
		"kubectl -n " + demoNamespace + " get clusterrequests --watch",
	}, "\n  "))
	return nil
}
