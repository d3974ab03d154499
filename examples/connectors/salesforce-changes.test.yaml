connections:
  salesforce: { baseUrl: https://example.my.salesforce.com/services/data/v63.0 }
cases:
  - name: reads from its watermark up to five minutes ago
    scheduledAt: "2026-03-01T07:00:00Z"
    request: { body: { checkpoint: warehouse, object: Account, fields: [Id, Name] } }
    state: [{ key: warehouse/Account, value: "2026-03-01T05:55:00.000Z" }]
    upstreams:
      - request:
          method: POST
          url: /jobs/query
          body:
            operation: query
            query: >-
              SELECT Id, Name FROM Account
              WHERE SystemModstamp >= 2026-03-01T05:55:00.000Z AND SystemModstamp < 2026-03-01T06:55:00.000Z
        response: { body: { id: 750a, state: UploadComplete } }
      - request: { url: /jobs/query/750a }
        response: { body: { state: JobComplete, numberRecordsProcessed: 1 } }
      - request: { url: /jobs/query/750a/results, query: { maxRecords: 20000 } }
        response:
          headers: { Content-Type: text/csv, Sforce-Locator: "null" }
          body: |
            "Id","Name"
            "001a","Acme"
    expect:
      body: [{ Id: 001a, Name: Acme }]
      state: [{ key: warehouse/Account, value: "2026-03-01T06:55:00.000Z" }]

  - name: a field cannot change the query
    request: { body: { checkpoint: warehouse, object: Account, fields: [Id FROM User] } }
    expect:
      problem: { code: invalid_input }
