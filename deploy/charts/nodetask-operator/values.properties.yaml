credentialNamespace: {type: string, pattern: "^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$"}
bundleImage: {type: string}
worker:
  type: object
  additionalProperties: false
  properties:
    imagePullSecrets: {type: array, items: {type: string, minLength: 1}}
