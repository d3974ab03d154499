description: The tickets that ticket-sync has copied for a tenant since the demo started
route: GET /tenants/{id}/tickets
tenant: ${context.id}
inputSchema:
  type: object
  required: [id]
  properties:
    id: { type: string, examples: [demo-garden, demo-bakery] }
steps:
  - id: tickets
    type: http
    target: { connection: demo-warehouse, url: "/${tenant.id}/tickets" }
