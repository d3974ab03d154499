description: >-
  Each minute, copies every tenant's new tickets to the warehouse. POST /api/schedules/ticket-sync/run
  ticks now, and synced-tickets shows what has arrived.
access: internal
schedule: { every: 1m, tenants: all }
steps:
  # Each tenant has its own state, and its own token for the helpdesk.
  - { id: since, type: state, action: get, key: cursor }

  - id: copy
    type: http
    target: { connection: demo-helpdesk, url: /tickets }
    paginate:
      type: cursor
      param: after
      start: ${since}
      items: ${response.body.tickets}
      next: ${response.body.cursor}
      while: ${response.body.more}
    perBatch:
      - id: save
        type: http
        target: { connection: demo-warehouse, url: "/${tenant.id}/tickets", method: POST }
        input:
          body: { tickets: "${batch}" }
        idempotencyKey: true
        retry: { attempts: 3 }
      # The cursor moves only past what the warehouse has taken.
      - { id: reached, type: state, action: put, key: cursor, value: "${response.body.cursor}" }
