package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Token keeps a Slurm JWT for one user in a Secret.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=tokens,shortName=tokens;jwt
// +kubebuilder:printcolumn:name="USER",type=string,JSONPath=`.spec.username`
// +kubebuilder:printcolumn:name="IAT",type=date,JSONPath=`.status.issuedAt`
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type Token struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   TokenSpec   `json:"spec,omitempty"`
	Status TokenStatus `json:"status,omitempty"`
}

// TokenList is a list of Token objects.
// +kubebuilder:object:root=true
type TokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Token `json:"items"`
}

// TokenSpec describes a JWT.
// +kubebuilder:validation:XValidation:rule="(has(self.jwtKeyRef) || has(self.jwtHs256KeyRef))",message="jwtKeyRef is required"
// +kubebuilder:validation:XValidation:rule="!(has(oldSelf.jwtKeyRef) || has(oldSelf.jwtHs256KeyRef)) || ((has(self.jwtKeyRef) || has(self.jwtHs256KeyRef)) && (has(self.jwtKeyRef) ? self.jwtKeyRef.name : self.jwtHs256KeyRef.name) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.name : oldSelf.jwtHs256KeyRef.name) && (has(self.jwtKeyRef) ? self.jwtKeyRef.key : self.jwtHs256KeyRef.key) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.key : oldSelf.jwtHs256KeyRef.key) && (has(self.jwtKeyRef) ? (has(self.jwtKeyRef.__namespace__) ? self.jwtKeyRef.__namespace__ : \"\") : (has(self.jwtHs256KeyRef.__namespace__) ? self.jwtHs256KeyRef.__namespace__ : \"\")) == (has(oldSelf.jwtKeyRef) ? (has(oldSelf.jwtKeyRef.__namespace__) ? oldSelf.jwtKeyRef.__namespace__ : \"\") : (has(oldSelf.jwtHs256KeyRef.__namespace__) ? oldSelf.jwtHs256KeyRef.__namespace__ : \"\")))",message="the JWT key reference cannot be changed"
type TokenSpec struct {
	// JwtHs256KeyRef is the older name of jwtKeyRef, which wins if both are set.
	// +optional
	JwtHs256KeyRef *JwtSecretKeySelector `json:"jwtHs256KeyRef,omitzero"`

	// JwtKeyRef holds the HS256 key for Slurm's auth/jwt. It cannot be changed.
	// +optional
	JwtKeyRef *JwtSecretKeySelector `json:"jwtKeyRef,omitzero"`

	// Username is the Slurm user that the JWT speaks for.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Username string `json:"username,omitzero"`

	// Lifetime is how long a JWT is valid, such as 90m or 24h. The default is 15m.
	// +optional
	Lifetime *metav1.Duration `json:"lifetime,omitempty"`

	// Refresh replaces the JWT when a fifth of its lifetime remains. Without it, the Secret is immutable.
	// +optional
	// +kubebuilder:default=true
	Refresh *bool `json:"refresh,omitzero"`

	// SecretRef names the Secret and key to write, by default <name>-jwt-<username> and SLURM_JWT.
	// +optional
	SecretRef *corev1.SecretKeySelector `json:"secretRef,omitempty"`

	// DecodeError says why lifetime is not a duration. It is never stored.
	DecodeError string `json:"-"`
}

// JwtSecretKeySelector selects a key of a Secret, which may be in another namespace.
type JwtSecretKeySelector struct {
	// +structType=atomic
	corev1.SecretKeySelector `json:",inline"`

	// Namespace holds the Secret. If it is not the Token's, the Secret must list the
	// Token's in its annotation quintet.dev/allowed-namespaces.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// TokenStatus reports on the JWT.
type TokenStatus struct {
	// IssuedAt is when the present JWT was signed.
	// +optional
	IssuedAt *metav1.Time `json:"issuedAt,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus: Ready, and Reconciling or Stalled while it is false.
	// +optional
	// +patchMergeKey=type
	// +patchStrategy=merge
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
