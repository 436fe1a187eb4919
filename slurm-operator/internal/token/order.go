package token

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurm"
)

const (
	defaultDataKey  = "SLURM_JWT"
	defaultLifetime = 15 * time.Minute
	// maxLifetime is Slurm's own "infinite".
	maxLifetime = 2147483646 * time.Second
)

// order is what a Token asks for.
type order struct {
	secretName, dataKey string
	username            string
	lifetime            time.Duration
	refresh             bool
	signingKey          []byte
}

func secretName(token *v1beta1.Token) string {
	if ref := token.Spec.SecretRef; ref != nil && ref.Name != "" {
		return ref.Name
	}
	return token.Name + "-jwt-" + token.Spec.Username
}

// orderOf lacks the signing key.
func orderOf(token *v1beta1.Token) (order, error) {
	spec := token.Spec
	o := order{secretName: secretName(token), dataKey: defaultDataKey, username: spec.Username, lifetime: defaultLifetime, refresh: ptr.Deref(spec.Refresh, true)}
	if spec.SecretRef != nil {
		o.dataKey = cmp.Or(spec.SecretRef.Key, defaultDataKey)
	}
	if spec.Lifetime != nil {
		// A JWT counts in whole seconds.
		o.lifetime = min(spec.Lifetime.Truncate(time.Second), maxLifetime)
	}
	switch problems := validation.IsConfigMapKey(o.dataKey); {
	case spec.DecodeError != "":
		return o, conditions.Stall(conditions.ReasonInvalidSpec, "%s; write it as in 90m or 24h", spec.DecodeError)
	case o.lifetime < time.Second:
		return o, conditions.Stall(conditions.ReasonInvalidSpec, "spec.lifetime must be at least 1s")
	case len(validation.IsDNS1123Subdomain(o.secretName)) > 0:
		return o, conditions.Stall(conditions.ReasonInvalidSpec, "No Secret can be named %q: set spec.secretRef to a name of lower-case letters, digits, dashes and dots", o.secretName)
	case len(problems) > 0:
		return o, conditions.Stall(conditions.ReasonInvalidSpec, "spec.secretRef.key: %s", strings.Join(problems, "; "))
	}
	return o, nil
}

// issued is a JWT in the light of an order.
type issued struct {
	text        string
	at, expires time.Time
	// forUser says that the order's key signed it for the order's user.
	forUser bool
	// asOrdered says that it has the order's lifetime too.
	asOrdered bool
}

func (o order) inspect(text string) issued {
	claims, err := slurm.ParseToken(o.signingKey, text)
	if err != nil || claims.IssuedAt == nil || claims.ExpiresAt == nil {
		return issued{text: text}
	}
	jwt := issued{text: text, at: claims.IssuedAt.Time, expires: claims.ExpiresAt.Time, forUser: claims.Username == o.username && claims.Issuer == "slurm-operator"}
	jwt.asOrdered = jwt.forUser && jwt.expires.Sub(jwt.at) == o.lifetime
	return jwt
}

// due is when a fifth of the lifetime remains, but never in the second of issue: that would sign without end.
func (j issued) due() time.Time {
	return j.at.Add(max(j.expires.Sub(j.at)/5*4, time.Second))
}
