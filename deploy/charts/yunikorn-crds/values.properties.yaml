yunikorn:
  type: object
  additionalProperties: false
  properties:
    url: {type: string, pattern: "^https?://"}
    partition: {type: string, minLength: 1}
webhook:
  type: object
  additionalProperties: false
  properties:
    timeoutSeconds: {type: integer, minimum: 1, maximum: 30}
