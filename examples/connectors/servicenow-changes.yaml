# Needs servicenow-table.yaml and its connection, with an account whose time zone is UTC.
description: The rows of a ServiceNow table that have changed since the last call with the same checkpoint
access: internal
inputSchema:
  type: object
  required: [checkpoint, table]
  properties:
    checkpoint:
      { type: string, minLength: 1, maxLength: 100, description: Names the reader; each has its own watermark }
    table: { type: string }
    where: { type: object, default: {} }
    pageSize: { type: integer, default: 1000 }
    since:
      { type: string, format: date-time, default: "1970-01-01T00:00:00Z", description: Where the first call begins }
    settleSeconds:
      description: Newer changes are left for the next call, since a row can appear some time after its timestamp
      type: integer
      minimum: 0
      default: 60
  additionalProperties: false
oneAtATime: &key ${context.checkpoint}/${context.table}
steps:
  - { id: last, type: state, action: get, key: *key, default: "${context.since}" }

  # Timestamps count whole seconds. Each second belongs to one call, so rows that share it stay together. A row that
  # changes during the read leaves this window, and is in a later one.
  - id: window
    type: transform
    value:
      from: ${timestamp(epochSeconds(last))}
      before: ${timestamp(max(epochSeconds(last), epochSeconds(run.scheduledAt) - context.settleSeconds))}

  - id: updated
    type: transform
    value:
      from: ${window.from.substring(0, 19).replace('T', ' ')}
      before: ${window.before.substring(0, 19).replace('T', ' ')}

  - id: rows
    type: call
    workflow: servicenow-table
    input:
      { table: "${context.table}", where: "${context.where}", pageSize: "${context.pageSize}", updated: "${updated}" }

  # Rows give their times in UTC, so this shows a query that was read in another zone, or whose clauses were dropped.
  - id: outside
    type: status
    when: ${rows.exists(row, row.sys_updated_on < updated.from || row.sys_updated_on >= updated.before)}
    status: failed
    reason: ServiceNow sent rows from outside the times asked for. The account's time zone must be UTC.

  - id: advance
    type: state
    action: put
    key: *key
    value: ${window.before}
    # If the caller then fails, its next call gets these rows again.
    compensate: { id: retreat, type: state, action: put, key: *key, value: "${last}" }
response:
  body: ${rows}
