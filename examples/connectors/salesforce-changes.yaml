# Needs salesforce-query.yaml and its connection.
description: The records of a Salesforce object that have changed since the last call with the same checkpoint
access: internal
inputSchema:
  type: object
  required: [checkpoint, object, fields]
  properties:
    checkpoint:
      { type: string, minLength: 1, maxLength: 100, description: Names the reader; each has its own watermark }
    object: { type: string, pattern: "^\\w+$" }
    fields: { type: array, minItems: 1, items: { type: string, pattern: "^[\\w.]+$" } }
    includeDeleted: { type: boolean, default: false }
    since:
      { type: string, format: date-time, default: "1970-01-01T00:00:00Z", description: Where the first call begins }
    settleSeconds:
      description: Newer changes are left for the next call, since a row can appear some time after its timestamp
      type: integer
      minimum: 0
      default: 300
  additionalProperties: false
oneAtATime: &key ${context.checkpoint}/${context.object}
steps:
  - { id: last, type: state, action: get, key: *key, default: "${context.since}" }

  # Timestamps count whole seconds. Each second belongs to one call, so rows that share it stay together. A row that
  # changes during the read leaves this window, and is in a later one.
  - id: window
    type: transform
    value:
      from: ${timestamp(epochSeconds(last))}
      before: ${timestamp(max(epochSeconds(last), epochSeconds(run.scheduledAt) - context.settleSeconds))}

  # Unlike LastModifiedDate, SystemModstamp also moves when an automated process changes the record.
  - id: rows
    type: call
    workflow: salesforce-query
    input:
      query: >-
        SELECT ${context.fields.join(', ')} FROM ${context.object}
        WHERE SystemModstamp >= ${window.from} AND SystemModstamp < ${window.before}
      includeDeleted: ${context.includeDeleted}

  - id: advance
    type: state
    action: put
    key: *key
    value: ${window.before}
    # If the caller then fails, its next call gets these rows again.
    compensate: { id: retreat, type: state, action: put, key: *key, value: "${last}" }
response:
  body: ${rows}
