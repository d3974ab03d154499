connections:
  demo-helpdesk: { baseUrl: https://helpdesk.example.com }
  demo-warehouse: { baseUrl: https://warehouse.example.com }
cases:
  - name: copies the pages after its cursor to the tenant's own table
    tenant: { id: demo-garden }
    state: &before [{ key: cursor, value: "7" }]
    upstreams:
      - &firstPage
        request: { url: /tickets, query: { after: 7 } }
        response: { body: { tickets: [{ number: 8 }], cursor: "8", more: true } }
      - &firstSaved
        request: { method: POST, url: /demo-garden/tickets, body: { tickets: [{ number: 8 }] } }
        response: { status: 201 }
      - &secondPage
        request: { url: /tickets, query: { after: 8 } }
        response: { body: { tickets: [{ number: 9 }], cursor: "9", more: false } }
      - request: &secondSave { method: POST, url: /demo-garden/tickets, body: { tickets: [{ number: 9 }] } }
        response: { status: 201 }
    expect:
      state: [{ key: cursor, value: "9" }]

  - name: leaves the cursor before a page that the warehouse refuses
    tenant: { id: demo-garden }
    state: *before
    upstreams:
      - *firstPage
      - *firstSaved
      - *secondPage
      - { request: *secondSave, response: { status: 422 } }
    expect:
      problem: { code: upstream_status }
      state: [{ key: cursor, value: "8" }]
