// Package monitoring checks the dashboard and the alerts against what the operators in the lab serve.
package monitoring

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
)

const (
	namespace = "quintet-monitoring"
	patience  = 90 * time.Second

	// The roles are bound as docs/monitoring.md says. The Token is there for the metric that only a Token has.
	scraper = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: scraper}
---
apiVersion: v1
kind: Secret
metadata: {name: jwt}
stringData: {key: %q}
---
apiVersion: slinky.slurm.net/v1beta1
kind: Token
metadata: {name: watched}
spec: {username: nobody, jwtKeyRef: {name: jwt, key: key}}
`
	binding = `
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "%[1]s:%[2]s", labels: {app.kubernetes.io/name: %[1]s}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "%[2]s:%[2]s:metrics-reader"}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: scraper}]
`
)

// Check scrapes the operators as their ServiceMonitors would, and has promtool evaluate every panel and alert over that.
// It fails for a query that is invalid or names a metric or label that is not served, and for a panel that stays empty.
//
// All five must be installed by lab.Install and at work: a NodeSet, a NodeTask, a purpose mapping, an Application with
// a pod that the running webhook has seen, and a pool with a host.
func Check(ctx context.Context, l *lab.Lab) (err error) {
	queries, err := readQueries(l.Root)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(queries))
	objects := fmt.Sprintf(scraper, rand.Text()+rand.Text())
	for _, name := range names {
		objects += fmt.Sprintf(binding, namespace, name)
	}
	defer func() { err = errors.Join(err, cleanUp(context.WithoutCancel(ctx), l)) }()
	if err := l.Apply(ctx, namespace, objects); err != nil {
		return err
	}
	token, err := l.Kubectl(ctx, "create", "token", "scraper", "--namespace", namespace)
	if err != nil {
		return err
	}
	for _, name := range names {
		if failure := checkOperator(ctx, l, name, token, queries[name]); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}

func checkOperator(ctx context.Context, l *lab.Lab, name, token string, queries []query) error {
	monitor, err := serviceMonitor(ctx, l, name)
	if err != nil {
		return err
	}
	// Queries would still return something, but would name the operator's namespace in place of the object's.
	if !monitor.Spec.Endpoints[0].HonorLabels {
		return errors.New("its ServiceMonitor lacks honorLabels, so the label namespace would become exported_namespace")
	}
	// A new leader serves an object's series only after its first pass.
	return await.Poll(ctx, patience, func() error {
		samples, err := scrape(ctx, l, monitor, token)
		if err != nil {
			return err
		}
		return evaluate(ctx, l.Tool("promtool"), queries, samples)
	})
}

func cleanUp(ctx context.Context, l *lab.Lab) error {
	_, bindingsErr := l.Kubectl(ctx, "delete", "clusterrolebindings", "--selector", "app.kubernetes.io/name="+namespace)
	_, err := l.Kubectl(ctx, "delete", "namespace", namespace, "--ignore-not-found", "--timeout", "2m")
	return errors.Join(bindingsErr, err)
}
