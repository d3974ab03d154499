# Needs this in bridge.yaml:
#
#   connections:
#     salesforce:
#       baseUrl: "{instance_url}/services/data/v63.0"
#       auth:
#         type: oauth2
#         tokenUrl: https://example.my.salesforce.com/services/oauth2/token
#         clientId: "${env.SALESFORCE_CLIENT_ID}"
#         clientSecret: "${env.SALESFORCE_CLIENT_SECRET}"
#         clientAuth: body
description: The rows of a SOQL query, through Salesforce Bulk API 2.0. Every value is text, and null is empty text.
access: internal
inputSchema:
  type: object
  required: [query]
  properties:
    query: { type: string, description: "SOQL, such as SELECT Id, Owner.Email FROM Account" }
    includeDeleted: { type: boolean, default: false }
  additionalProperties: false
steps:
  - id: job
    type: http
    target: { connection: salesforce, url: /jobs/query, method: POST }
    # It changes no data, so a lost reply leaves nothing uncertain, and a retry at worst starts a spare job.
    readOnly: true
    retry: { attempts: 3, delay: 1s }
    input:
      body: { operation: "${context.includeDeleted ? 'queryAll' : 'query'}", query: "${context.query}" }

  - id: finished
    type: http
    target: { connection: salesforce, url: "/jobs/query/${job.id}" }
    retry: { attempts: 3, delay: 1s }
    poll:
      until: ${response.body.state == 'JobComplete'}
      failWhen: ${response.body.state in ['Failed', 'Aborted']}
      every: 2s

  - id: rows
    type: http
    target: { connection: salesforce, url: "/jobs/query/${job.id}/results" }
    input: { query: { maxRecords: 20000 } }
    output: { format: csv }
    retry: { attempts: 3, delay: 1s }
    # A failed request can be a 204, which must not pass for a page with no rows.
    expect: ${response.status == 200}
    paginate:
      type: cursor
      param: locator
      # The last locator is the four letters "null".
      next: "${response.headers['sforce-locator'] == 'null' ? null : response.headers['sforce-locator']}"

  - id: incomplete
    type: status
    when: ${size(rows) != finished.numberRecordsProcessed}
    status: failed
    reason: Salesforce counted ${finished.numberRecordsProcessed} rows, but sent ${size(rows)}
response:
  body: ${rows}
