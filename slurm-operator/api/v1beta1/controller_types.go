package v1beta1

import (
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Controller is a Slurm cluster: its slurmctld and its configuration.
// +kubebuilder:validation:XValidation:rule="!has(self.spec) || !has(oldSelf.spec) || ((has(oldSelf.spec.clusterName) && size(oldSelf.spec.clusterName) > 0) ? (has(self.spec.clusterName) && size(self.spec.clusterName) > 0 ? self.spec.clusterName == oldSelf.spec.clusterName : oldSelf.spec.clusterName.endsWith('_' + self.metadata.name)) : (!has(self.spec.clusterName) || size(self.spec.clusterName) == 0 || self.spec.clusterName.endsWith('_' + self.metadata.name)))",message="the effective clusterName cannot be changed"
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=controllers,shortName=slurmctld
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="VERSION",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type Controller struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ControllerSpec   `json:"spec,omitempty"`
	Status ControllerStatus `json:"status,omitempty"`
}

// ControllerList is a list of Controller objects.
// +kubebuilder:object:root=true
type ControllerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Controller `json:"items"`
}

// ControllerSpec describes slurmctld and slurm.conf.
// +kubebuilder:validation:XValidation:rule="(has(self.external) && self.external) || has(self.slurmKeyRef)",message="slurmKeyRef is required unless external is true"
// +kubebuilder:validation:XValidation:rule="(has(self.external) && self.external) || (has(self.jwtKeyRef) || has(self.jwtHs256KeyRef))",message="jwtKeyRef is required unless external is true"
// +kubebuilder:validation:XValidation:rule="!(has(self.external) && self.external) || (has(self.externalConfig) && size(self.externalConfig.host) > 0)",message="externalConfig with a host is required when external is true"
// +kubebuilder:validation:XValidation:rule="!(has(oldSelf.jwtKeyRef) || has(oldSelf.jwtHs256KeyRef)) || ((has(self.jwtKeyRef) || has(self.jwtHs256KeyRef)) && (has(self.jwtKeyRef) ? self.jwtKeyRef.name : self.jwtHs256KeyRef.name) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.name : oldSelf.jwtHs256KeyRef.name) && (has(self.jwtKeyRef) ? self.jwtKeyRef.key : self.jwtHs256KeyRef.key) == (has(oldSelf.jwtKeyRef) ? oldSelf.jwtKeyRef.key : oldSelf.jwtHs256KeyRef.key))",message="the JWT key reference cannot be changed"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.slurmKeyRef) || (has(self.slurmKeyRef) && self.slurmKeyRef.name == oldSelf.slurmKeyRef.name)",message="slurmKeyRef.name cannot be changed"
// +kubebuilder:validation:XValidation:rule="(!has(self.persistence) || self.persistence.enabled) == (!has(oldSelf.persistence) || oldSelf.persistence.enabled)",message="persistence.enabled cannot be changed"
// +kubebuilder:validation:XValidation:rule="(has(self.external) && self.external) == (has(oldSelf.external) && oldSelf.external)",message="external cannot be changed: the other slurmctld would not know the workers' jobs"
type ControllerSpec struct {
	// ClusterName is Slurm's ClusterName, by default <namespace>_<name>. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_][A-Za-z0-9_.-]*)?$`
	ClusterName string `json:"clusterName,omitzero"`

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

	// SssdConfRef holds an sssd.conf for a sidecar through which slurmctld looks users up.
	// Without it, a job that a directory user submits with a JWT belongs to nobody.
	// +optional
	SssdConfRef *corev1.SecretKeySelector `json:"sssdConfRef,omitempty"`

	// AccountingRef names the Accounting that records this cluster's jobs.
	// +optional
	AccountingRef *ObjectReference `json:"accountingRef,omitempty"`

	// External says that slurmctld runs elsewhere, at externalConfig, so none is started.
	// +optional
	// +kubebuilder:default=false
	External bool `json:"external,omitzero"`

	// ExternalConfig locates an external slurmctld.
	// +optional
	ExternalConfig ExternalConfig `json:"externalConfig,omitzero"`

	// Slurmctld adjusts the main container.
	// +optional
	Slurmctld ContainerWrapper `json:"slurmctld,omitempty"`

	// Reconfigure adjusts the sidecar that makes slurmctld reread changed files.
	// +optional
	Reconfigure ContainerWrapper `json:"reconfigure,omitzero"`

	// LogFile adjusts the sidecar that prints slurmctld's log.
	// +optional
	LogFile ContainerWrapper `json:"logfile,omitzero"`

	// Template adjusts the pods.
	// +optional
	Template PodTemplate `json:"template,omitempty"`

	// ExtraConf is slurm.conf text that has the last word. Lists such as
	// SlurmctldParameters are combined with the operator's.
	// +optional
	// +kubebuilder:validation:MaxLength=1000000
	ExtraConf string `json:"extraConf,omitempty"`

	// ConfigFileRefs names ConfigMaps, in this namespace, whose keys become files in /etc/slurm.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=256
	ConfigFileRefs []ObjectReference `json:"configFileRefs,omitzero"`

	// PrologScriptRefs names ConfigMaps of scripts that run on a worker before a job.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=256
	PrologScriptRefs []ObjectReference `json:"prologScriptRefs,omitzero"`

	// EpilogScriptRefs names ConfigMaps of scripts that run on a worker after a job.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=256
	EpilogScriptRefs []ObjectReference `json:"epilogScriptRefs,omitzero"`

	// PrologSlurmctldScriptRefs names ConfigMaps of scripts that run beside slurmctld before a job.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=256
	PrologSlurmctldScriptRefs []ObjectReference `json:"prologSlurmctldScriptRefs,omitzero"`

	// EpilogSlurmctldScriptRefs names ConfigMaps of scripts that run beside slurmctld after a job.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=256
	EpilogSlurmctldScriptRefs []ObjectReference `json:"epilogSlurmctldScriptRefs,omitzero"`

	// Persistence is where slurmctld keeps the queue across restarts.
	// +optional
	Persistence ControllerPersistence `json:"persistence,omitzero"`

	// Service adjusts the Service.
	// +optional
	Service ServiceSpec `json:"service,omitzero"`

	// Metrics turns on slurmctld's own metrics, which need Slurm 25.11.
	// +optional
	Metrics Metrics `json:"metrics,omitzero"`
}

// ControllerPersistence describes the volume for slurmctld's saved state.
type ControllerPersistence struct {
	// Enabled keeps the state on a claim. Without it, the queue goes with the pod. It cannot be changed.
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled"`

	// ExistingClaim names a claim to use in place of one made from the other fields.
	// +optional
	ExistingClaim string `json:"existingClaim,omitempty"`

	// +optional
	corev1.PersistentVolumeClaimSpec `json:",inline"`
}

// Metrics describes slurmctld's metrics.
type Metrics struct {
	// Enabled makes slurmctld serve metrics on its own port.
	// +optional
	// +kubebuilder:default=false
	Enabled bool `json:"enabled"`

	// ServiceMonitor has Prometheus Operator scrape them.
	// +optional
	ServiceMonitor ServiceMonitor `json:"serviceMonitor,omitzero"`
}

// ServiceMonitor describes the ServiceMonitor for slurmctld.
type ServiceMonitor struct {
	// Enabled makes one, if metrics are enabled too.
	// +optional
	// +kubebuilder:default=false
	Enabled bool `json:"enabled"`

	// +nullable
	// +optional
	Metadata `json:",inline"`

	// Interval is the time between scrapes; empty means Prometheus' default.
	// +optional
	Interval monitoringv1.Duration `json:"interval,omitempty"`

	// ScrapeTimeout bounds one scrape; empty means Prometheus' default.
	// +optional
	ScrapeTimeout monitoringv1.Duration `json:"scrapeTimeout,omitempty"`

	// Endpoints to scrape, by default those for jobs, nodes, partitions and the scheduler.
	// +nullable
	// +optional
	// +kubebuilder:validation:MaxItems=64
	MetricEndpoints []MetricEndpoint `json:"endpoints,omitempty"`
}

// MetricEndpoint is one of slurmctld's metrics paths.
type MetricEndpoint struct {
	// Path is the HTTP path, such as /metrics/jobs.
	// +required
	Path string `json:"path,omitempty"`

	// Interval overrides the ServiceMonitor's.
	// +optional
	Interval monitoringv1.Duration `json:"interval,omitzero"`

	// ScrapeTimeout overrides the ServiceMonitor's.
	// +optional
	ScrapeTimeout monitoringv1.Duration `json:"scrapeTimeout,omitzero"`
}

// ControllerStatus reports on slurmctld.
type ControllerStatus struct {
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

	// Version is the Slurm release that last answered, such as 24.11.5.
	// +optional
	Version string `json:"version,omitempty"`
}
