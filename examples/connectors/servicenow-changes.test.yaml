connections:
  servicenow: { baseUrl: https://example.service-now.com/api/now }
cases:
  - name: reads from its watermark up to a minute ago
    scheduledAt: "2026-03-01T06:05:00.750Z"
    request: &request { body: { checkpoint: warehouse, table: incident } }
    state: &before [{ key: warehouse/incident, value: "2026-03-01T05:59:00.000Z" }]
    upstreams:
      - request: &query
          url: /table/incident?sysparm_limit=1000&sysparm_exclude_reference_link=true
          query:
            sysparm_query: sys_updated_on>=2026-03-01 05:59:00^sys_updated_on<2026-03-01 06:04:00^ORDERBYsys_id
        response:
          headers: { X-Total-Count: 1 }
          body: { result: &rows [{ sys_id: a1, sys_updated_on: "2026-03-01 05:59:00" }] }
    expect:
      body: *rows
      state: [{ key: warehouse/incident, value: "2026-03-01T06:04:00.000Z" }]

  - name: rows from other hours are an error, and the watermark stays
    scheduledAt: "2026-03-01T06:05:00Z"
    request: *request
    state: *before
    upstreams:
      - request: *query
        response:
          headers: { X-Total-Count: 1 }
          body: { result: [{ sys_id: a1, sys_updated_on: "2026-03-01 05:00:00" }] }
    expect:
      problem: { code: workflow_failed }
      state: *before
