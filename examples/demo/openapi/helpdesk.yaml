openapi: 3.1.0
info: { title: The demo's helpdesk, version: "1" }
paths:
  /tickets:
    get:
      operationId: listTickets
      summary: List an account's tickets, oldest first
      parameters:
        - { name: after, in: query, description: The cursor of the page before, schema: { type: string } }
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [tickets, cursor, more]
                properties:
                  tickets: { type: array, items: { $ref: "warehouse.yaml#/components/schemas/Ticket" } }
                  cursor: { type: string }
                  more: { type: boolean }
