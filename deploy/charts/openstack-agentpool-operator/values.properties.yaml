iso:
  type: object
  additionalProperties: false
  properties:
    maxGiB: {type: integer, minimum: 1, maximum: 1024}
    scratchSize: {type: string, minLength: 1}
    stallTimeout: {type: string, pattern: "^([0-9]+[hms])+$"}
createSettleTime: {type: string, pattern: "^([0-9]+[hms])+$"}
checkInterval: {type: string, pattern: "^([0-9]+[hms])+$"}
