# Needs this in bridge.yaml:
#
#   connections:
#     servicenow:
#       baseUrl: https://example.service-now.com/api/now
#       auth: { type: basic, username: "${env.SERVICENOW_USER}", password: "${env.SERVICENOW_PASSWORD}" }
#       headers: { Accept: application/json }
description: The rows of a ServiceNow table whose fields equal the given values, in order of sys_id
access: internal
inputSchema:
  type: object
  required: [table]
  properties:
    table: { type: string }
    where:
      type: object
      default: {}
      propertyNames: { pattern: "^[a-z][a-z0-9_]*$" }
      # In a query, ^ would begin another clause, and javascript: a script.
      additionalProperties: { type: string, not: { pattern: "\\^|[Jj][Aa][Vv][Aa][Ss][Cc][Rr][Ii][Pp][Tt]:" } }
    updated:
      description: Only rows last changed at or after `from`, and before `before`. Both are in UTC.
      type: object
      required: [from, before]
      properties:
        from: { type: string, pattern: "^\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d$" }
        before: { type: string, pattern: "^\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d$" }
      additionalProperties: false
    pageSize: { type: integer, minimum: 1, maximum: 10000, default: 1000 }
  additionalProperties: false
steps:
  - id: filter
    type: transform
    value: >-
      ${keys(context.where).map(field, field + '=' + context.where[field] + '^').join('')
        + (has(context.updated)
          ? 'sys_updated_on>=' + context.updated.from + '^sys_updated_on<' + context.updated.before + '^' : '')}

  - id: page
    type: http
    target: { connection: servicenow, url: "/table/${context.table}" }
    input:
      query:
        sysparm_query: ${filter}ORDERBYsys_id
        sysparm_limit: ${context.pageSize}
        sysparm_exclude_reference_link: true
    # An instance that is asleep answers 200 with a web page.
    output: { format: json }
    retry: { attempts: 3, delay: 1s }
    expect:
      # A cancelled transaction is a 200 with some of the rows, and then an error.
      - ${!has(response.body.error)}
      # A clause on a field that does not exist is dropped, which would give the whole table.
      - ${response.body.result.all(row, keys(context.where).all(field, field in row))}

  # Each page starts after the last sys_id seen, because an offset skips rows when the table changes during the read.
  # Access rules hide rows after the limit is applied, so only the count tells whether a short page is the last, and
  # only an offset gets past an empty one.
  - id: rows
    type: script
    input: { filter: "${filter}", pageSize: "${context.pageSize}" }
    code: |
      data = response.body.result;
      const total = Number(response.headers['x-total-count']);
      if (Number.isNaN(total)) throw new Error('The reply has no X-Total-Count.');
      const covered = (link?.sysparm_offset ?? 0) + input.pageSize;
      if (data.length > 0) state.after = `sys_id>${data.at(-1).sys_id}^`;
      nextLinks = covered >= total ? null : [{
        sysparm_query: `${input.filter}${state.after ?? ''}ORDERBYsys_id`,
        sysparm_offset: data.length > 0 ? 0 : covered,
      }];
