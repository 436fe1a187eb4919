package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Accounting is a slurmdbd, which records jobs in a database.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=accountings,shortName=slurmdbd
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type Accounting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AccountingSpec   `json:"spec,omitempty"`
	Status AccountingStatus `json:"status,omitempty"`
}

// AccountingList is a list of Accounting objects.
// +kubebuilder:object:root=true
type AccountingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Accounting `json:"items"`
}

// AccountingSpec describes slurmdbd and slurmdbd.conf.
// +kubebuilder:validation:XValidation:rule="(has(self.external) && self.external) || has(self.slurmKeyRef)",message="slurmKeyRef is required unless external is true"
// +kubebuilder:validation:XValidation:rule="(has(self.external) && self.external) || (has(self.jwtKeyRef) || has(self.jwtHs256KeyRef))",message="jwtKeyRef is required unless external is true"
// +kubebuilder:validation:XValidation:rule="!(has(self.external) && self.external) || (has(self.externalConfig) && size(self.externalConfig.host) > 0)",message="externalConfig with a host is required when external is true"
// +kubebuilder:validation:XValidation:rule="!(has(oldSelf.jwtKeyRef) || has(oldSelf.jwtHs256KeyRef)) || ((has(self.jwtKeyRef) || has(self.jwtHs256KeyRef)) && (has(self.jwtKeyRef) ? self.jwtKeyRef.name : self.jwtHs256KeyRef.name) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.name : oldSelf.jwtHs256KeyRef.name) && (has(self.jwtKeyRef) ? self.jwtKeyRef.key : self.jwtHs256KeyRef.key) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.key : oldSelf.jwtHs256KeyRef.key))",message="the JWT key reference cannot be changed"
type AccountingSpec struct {
	// SlurmKeyRef holds the key that all of the cluster's daemons share for auth/slurm.
	// +optional
	SlurmKeyRef corev1.SecretKeySelector `json:"slurmKeyRef,omitzero"`

	// JwtHs256KeyRef is the older name of jwtKeyRef, which wins if both are set.
	// +optional
	JwtHs256KeyRef *corev1.SecretKeySelector `json:"jwtHs256KeyRef,omitzero"`

	// JwtKeyRef holds the HS256 key for Slurm's auth/jwt. It cannot be changed.
	// +optional
	JwtKeyRef *corev1.SecretKeySelector `json:"jwtKeyRef,omitzero"`

	// JwksKeyRef holds a JSON Web Key Set, to accept RS256 tokens from an identity provider.
	// +optional
	JwksKeyRef *corev1.ConfigMapKeySelector `json:"jwksKeyRef,omitempty"`

	// SssdConfRef holds an sssd.conf for a sidecar through which slurmdbd looks users up.
	// +optional
	SssdConfRef *corev1.SecretKeySelector `json:"sssdConfRef,omitempty"`

	// External says that slurmdbd runs elsewhere, at externalConfig, so none is started.
	// +optional
	// +kubebuilder:default=false
	External bool `json:"external,omitzero"`

	// ExternalConfig locates an external slurmdbd.
	// +optional
	ExternalConfig ExternalConfig `json:"externalConfig,omitzero"`

	// Slurmdbd adjusts the main container.
	// +optional
	Slurmdbd ContainerWrapper `json:"slurmdbd,omitempty"`

	// Template adjusts the pods.
	// +optional
	Template PodTemplate `json:"template,omitempty"`

	// StorageConfig locates the MariaDB or MySQL database.
	// +optional
	StorageConfig StorageConfig `json:"storageConfig,omitzero"`

	// ExtraConf is slurmdbd.conf text that has the last word.
	// +optional
	// +kubebuilder:validation:MaxLength=1000000
	ExtraConf string `json:"extraConf,omitzero"`

	// Service adjusts the Service.
	// +optional
	Service ServiceSpec `json:"service,omitzero"`
}

// StorageConfig locates a database and the account to use.
type StorageConfig struct {
	// Host is the database server's DNS name or IP address.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.:-]*$`
	Host string `json:"host,omitzero"`

	// Port is its TCP port.
	// +optional
	// +kubebuilder:default=3306
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int `json:"port,omitzero"`

	// Database is the name of the database.
	// +optional
	// +kubebuilder:default="slurm_acct_db"
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]*$`
	Database string `json:"database,omitzero"`

	// Username is the database account.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.@-]*$`
	Username string `json:"username,omitzero"`

	// PasswordKeyRef holds that account's password.
	// +required
	PasswordKeyRef corev1.SecretKeySelector `json:"passwordKeyRef,omitzero"`
}

// AccountingStatus reports on slurmdbd.
type AccountingStatus struct {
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
