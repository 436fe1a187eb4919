package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

const (
	tokenLife = time.Hour
	// tokenRenewal leaves a join that starts with the old token time to finish.
	tokenRenewal = tokenLife / 2
	// tokenLastUse is the least life with which a token is still handed out.
	tokenLastUse = 10 * time.Minute
)

func (p *pass) listTokens(ctx context.Context) ([]corev1.Secret, error) {
	var secrets corev1.SecretList
	if err := p.live.List(ctx, &secrets, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{v1beta1.LabelHelper: runID(p.task)}); err != nil {
		return nil, fmt.Errorf("listing bootstrap tokens: %w", err)
	}
	return slices.DeleteFunc(secrets.Items, func(s corev1.Secret) bool { return s.Type != corev1.SecretTypeBootstrapToken || !p.made(&s) }), nil
}

func lifeLeft(token corev1.Secret) time.Duration {
	expiry, _ := time.Parse(time.RFC3339, string(token.Data["expiration"]))
	return time.Until(expiry)
}

// usableToken returns the task's youngest token that isSigned accepts, and renews it in good time.
func (p *pass) usableToken(ctx context.Context, isSigned func(id string) bool) (string, error) {
	stored, err := p.listTokens(ctx)
	if err != nil {
		return "", err
	}
	var tokens []corev1.Secret
	for _, token := range stored {
		if lifeLeft(token) > 0 && p.owns(&token) {
			tokens = append(tokens, token)
		} else if err := operator.DeleteExactly(ctx, p.cached, &token); err != nil {
			return "", fmt.Errorf("deleting an expired bootstrap token: %w", err)
		}
	}
	slices.SortFunc(tokens, func(a, b corev1.Secret) int { return int((lifeLeft(b) - lifeLeft(a)).Seconds()) })
	if len(tokens) == 0 || lifeLeft(tokens[0]) <= tokenRenewal {
		fresh := p.newToken()
		if err := p.cached.Create(ctx, &fresh); err != nil {
			return "", fmt.Errorf("creating a bootstrap token: %w", err)
		}
		tokens = slices.Insert(tokens, 0, fresh)
	}
	p.requeueIn(lifeLeft(tokens[0]) - tokenRenewal)
	for _, token := range tokens {
		if id := string(token.Data["token-id"]); isSigned(id) && lifeLeft(token) > tokenLastUse {
			p.requeueIn(lifeLeft(token) - tokenLastUse)
			return id + "." + string(token.Data["token-secret"]), nil
		}
	}
	if patience := p.SignerPatience - time.Since(tokens[0].CreationTimestamp.Time); patience > 0 {
		p.requeueIn(patience)
		return "", conditions.Waiting(v1beta1.ReasonInProgress, "Waiting for the task's bootstrap token to be signed")
	}
	return "", conditions.Stall(v1beta1.ReasonTokenNotSigned,
		"Nothing has signed kube-public/cluster-info for the task's bootstrap token: turn on the controller manager's bootstrapsigner controller")
}

func (p *pass) newToken() corev1.Secret {
	id := randomWord(6)
	meta := p.helperMeta()
	meta.Namespace, meta.Name = metav1.NamespaceSystem, "bootstrap-token-"+id
	return corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeBootstrapToken, Data: map[string][]byte{
		"token-id":                       []byte(id),
		"token-secret":                   []byte(randomWord(16)),
		"description":                    []byte("NodeTask " + p.task.Name),
		"expiration":                     []byte(time.Now().Add(tokenLife).UTC().Format(time.RFC3339)),
		"usage-bootstrap-authentication": []byte("true"),
		"usage-bootstrap-signing":        []byte("true"),
		"auth-extra-groups":              []byte("system:bootstrappers:kubeadm:default-node-token"),
	}}
}

func (p *pass) revokeTokens(ctx context.Context) error {
	tokens, err := p.listTokens(ctx)
	for _, token := range tokens {
		err = errors.Join(err, operator.DeleteExactly(ctx, p.cached, &token))
	}
	return err
}
