---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: applications.yunikorn.apache.org
spec:
  group: yunikorn.apache.org
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - app
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.appstatus
      name: STATE
      type: string
    - jsonPath: .status.queue
      name: QUEUE
      type: string
    - jsonPath: .status.run.number
      name: RUN
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: READY
      type: string
    - jsonPath: .status.message
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.appID
      name: ID
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Application declares a YuniKorn application and its gang. A pod
          joins it with the label quintet.dev/application.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ApplicationSpec is what the members of the next run are given.
              An edit does not reach a live run.
            properties:
              queue:
                description: |-
                  Queue is the queue to ask for, such as root.batch, in at most 63 characters.
                  The scheduler's placement rules decide; status.queue shows the result.
                pattern: ^[a-zA-Z0-9_-]{1,64}([.]{1}[a-zA-Z0-9_-]{1,64})*$
                type: string
              schedulingPolicy:
                description: SchedulingPolicy says what happens when the gang does
                  not fit in time.
                properties:
                  parameters:
                    additionalProperties:
                      type: string
                    description: |-
                      Parameters are gangSchedulingStyle (Hard or Soft; it wins over type) and placeholderTimeoutInSeconds
                      or its alias timeout (900 by default). Other keys are reported as having no effect.
                    type: object
                  type:
                    description: Type is TryOnce, which fails the run (Hard), or TryReserve,
                      MaxRetry or TryPreempt, which go on without a gang (Soft, the
                      default).
                    type: string
                type: object
              taskGroups:
                description: 'TaskGroups make up the gang: no member starts until
                  there is room for all groups. Without any, pods start one by one.'
                items:
                  description: TaskGroup is a set of pods of one size.
                  properties:
                    minMember:
                      description: MinMember is how many pods to reserve room for,
                        at least 1.
                      format: int32
                      type: integer
                    minResource:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: MinResource is the room for one pod. It must cover
                        all that a member requests, sidecars and overhead included.
                      type: object
                    name:
                      description: Name is what members give in the label quintet.dev/task-group.
                        It becomes part of the placeholders' pod names.
                      type: string
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: NodeSelector applies to the placeholders, and is
                        merged into each member's.
                      type: object
                    tolerations:
                      description: Tolerations apply to the placeholders, and are
                        added to each member's.
                      items:
                        description: |-
                          The pod this Toleration is attached to tolerates any taint that matches
                          the triple <key,value,effect> using the matching operator <operator>.
                        properties:
                          effect:
                            description: |-
                              Effect indicates the taint effect to match. Empty means match all taint effects.
                              When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: |-
                              Key is the taint key that the toleration applies to. Empty means match all taint keys.
                              If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                            type: string
                          operator:
                            description: |-
                              Operator represents a key's relationship to the value.
                              Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                              Exists is equivalent to wildcard for value, so that a pod can
                              tolerate all taints of a particular category.
                              Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                            type: string
                          tolerationSeconds:
                            description: |-
                              TolerationSeconds represents the period of time the toleration (which must be
                              of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                              it is not set, which means tolerate the taint forever (do not evict). Zero and
                              negative values will be treated as 0 (evict immediately) by the system.
                            format: int64
                            type: integer
                          value:
                            description: |-
                              Value is the taint value the toleration matches to.
                              If the operator is Exists, the value should be empty, otherwise just a regular string.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
            type: object
          status:
            description: ApplicationStatus follows the scheduler.
            properties:
              appID:
                description: AppID is the application's id in YuniKorn.
                type: string
              appstatus:
                description: AppStatus is New, Accepted, Resuming, Running, Completing,
                  Completed, Failing, Failed or Rejected.
                type: string
              conditions:
                description: Conditions follow kstatus, and add GangReserved, MembersValid,
                  QueueHonored, SpecApplied and Synced.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              definition:
                description: Definition is what members are given now. It follows
                  the spec whenever no run is live.
                properties:
                  policy:
                    description: Policy is the value of the annotation yunikorn.apache.org/schedulingPolicyParameters.
                    type: string
                  queue:
                    description: Queue is the queue asked for.
                    type: string
                  taskGroups:
                    description: TaskGroups make up the gang.
                    items:
                      description: TaskGroup is a set of pods of one size.
                      properties:
                        minMember:
                          description: MinMember is how many pods to reserve room
                            for, at least 1.
                          format: int32
                          type: integer
                        minResource:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: MinResource is the room for one pod. It must
                            cover all that a member requests, sidecars and overhead
                            included.
                          type: object
                        name:
                          description: Name is what members give in the label quintet.dev/task-group.
                            It becomes part of the placeholders' pod names.
                          type: string
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: NodeSelector applies to the placeholders, and
                            is merged into each member's.
                          type: object
                        tolerations:
                          description: Tolerations apply to the placeholders, and
                            are added to each member's.
                          items:
                            description: |-
                              The pod this Toleration is attached to tolerates any taint that matches
                              the triple <key,value,effect> using the matching operator <operator>.
                            properties:
                              effect:
                                description: |-
                                  Effect indicates the taint effect to match. Empty means match all taint effects.
                                  When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                type: string
                              key:
                                description: |-
                                  Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                  If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                                type: string
                              operator:
                                description: |-
                                  Operator represents a key's relationship to the value.
                                  Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                  Exists is equivalent to wildcard for value, so that a pod can
                                  tolerate all taints of a particular category.
                                  Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                                type: string
                              tolerationSeconds:
                                description: |-
                                  TolerationSeconds represents the period of time the toleration (which must be
                                  of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                  it is not set, which means tolerate the taint forever (do not evict). Zero and
                                  negative values will be treated as 0 (evict immediately) by the system.
                                format: int64
                                type: integer
                              value:
                                description: |-
                                  Value is the taint value the toleration matches to.
                                  If the operator is Exists, the value should be empty, otherwise just a regular string.
                                type: string
                            type: object
                          type: array
                      type: object
                    type: array
                type: object
              heldPods:
                description: HeldPods counts the members that wait behind the operator's
                  scheduling gate.
                format: int32
                type: integer
              lastupdate:
                description: LastUpdate is when this status last changed, in RFC 3339.
                type: string
              message:
                description: Message says what the application is doing or waiting
                  for.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pendingResources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: PendingResources is what the run has asked for and not
                  been given.
                type: object
              queue:
                description: Queue is where the scheduler placed the run.
                type: string
              run:
                description: Run is the latest run.
                properties:
                  endedAt:
                    description: EndedAt is when this run ended.
                    format: date-time
                    type: string
                  failure:
                    description: Failure is the scheduler's reason for failing or
                      rejecting the run.
                    type: string
                  fallback:
                    description: 'Fallback says why the run goes on without a gang:
                      SoftFallback or PlaceholderCreateFailed.'
                    type: string
                  number:
                    description: Number counts the runs from 1.
                    format: int32
                    type: integer
                  previousEndedAt:
                    description: PreviousEndedAt is when the run before this one ended.
                    format: date-time
                    type: string
                  retry:
                    description: Retry is the value of the annotation quintet.dev/retry
                      that has been acted on.
                    type: string
                type: object
              taskGroups:
                description: TaskGroups is the progress of each group.
                items:
                  description: TaskGroupStatus is the progress of one group.
                  properties:
                    name:
                      description: Name is the group's.
                      type: string
                    reserved:
                      description: Reserved counts the placeholders that hold room
                        now.
                      format: int32
                      type: integer
                    running:
                      description: Running counts the members that run. Placeholders
                        are not members.
                      format: int32
                      type: integer
                    unused:
                      description: Unused counts the reservations of a placed gang
                        that no member has taken.
                      format: int32
                      type: integer
                    wanted:
                      description: Wanted is its minMember.
                      format: int32
                      type: integer
                  required:
                  - name
                  - reserved
                  - running
                  - wanted
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
