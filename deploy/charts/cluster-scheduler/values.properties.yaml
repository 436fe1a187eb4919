config:
  type: object
  required: [scheduler]
  properties:
    scheduler: {type: object}
configText: {type: string}
existingConfigMap: {type: string, maxLength: 253}
