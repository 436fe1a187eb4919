# templates/webhook.yaml adds the rights on the webhook's own Secret and configuration, which go by name.
watched:
  - apiGroups: [yunikorn.apache.org]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [yunikorn.apache.org]
    resources: [applications/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch]
  # YuniKorn reports refused placeholders in an Event and nowhere else.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
own:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
