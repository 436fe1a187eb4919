package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"quintet.dev/shared/await"
)

const operatorUser = "operator"

// chartRules is a chart's files/rbac.yaml; deploy/operator-chart/README.md describes it.
type chartRules struct {
	Watched []rbacv1.PolicyRule `json:"watched"`
	Cluster []rbacv1.PolicyRule `json:"cluster"`
	Own     []rbacv1.PolicyRule `json:"own"`
	// ViewOnly concerns users' roles, not the operator's.
	ViewOnly []string `json:"viewOnly"`
}

func readRules(path string) (chartRules, error) {
	var rules chartRules
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &rules)
	}
	if err != nil {
		return rules, fmt.Errorf("reading %s: %w", path, err)
	}
	return rules, nil
}

func (e *Env) grantChartPermissions(ctx context.Context, chart string) error {
	var everywhere, own []rbacv1.PolicyRule
	for _, file := range []string{"rbac-common.yaml", "rbac.yaml"} {
		rules, err := readRules(filepath.Join(chart, "files", file))
		if err != nil {
			return err
		}
		everywhere = slices.Concat(everywhere, rules.Watched, rules.Cluster)
		own = append(own, rules.Own...)
	}
	global := metav1.ObjectMeta{Name: operatorUser}
	local := metav1.ObjectMeta{Name: operatorUser, Namespace: OperatorNamespace}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorUser}}
	for _, obj := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: OperatorNamespace}},
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: everywhere},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: operatorUser}},
		&rbacv1.Role{ObjectMeta: local, Rules: own},
		&rbacv1.RoleBinding{ObjectMeta: local, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: operatorUser}},
	} {
		if err := e.Client.Create(ctx, obj); err != nil {
			return err
		}
	}
	user, err := e.Server.AddUser(envtest.User{Name: operatorUser}, nil)
	if err != nil {
		return err
	}
	e.OperatorConfig = user.Config()
	return nil
}

// Grant gives the operator a right on a core resource that its chart grants only with some value. It lasts for all later tests.
func (e *Env) Grant(t testing.TB, resource string, verbs ...string) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: operatorUser}}
	await.Edit(t, e.Client, role, func() {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs})
	})
	await.Until(t, "the grant to take effect", func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: operatorUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Resource: resource, Verb: verbs[0]},
		}}
		return errors.Join(e.Client.Create(t.Context(), review), await.Equal(true, review.Status.Allowed))
	})
}
