openapi: 3.1.0
info: { title: The demo's warehouse, version: "1" }
paths:
  /{tenant}/tickets:
    parameters:
      - { name: tenant, in: path, required: true, schema: { type: string } }
    get:
      operationId: listStoredTickets
      summary: List the tickets that have arrived
      responses:
        "200":
          description: The tickets
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Ticket" } }
    post:
      operationId: storeTickets
      summary: Store some tickets
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tickets]
              properties:
                tickets: { type: array, items: { $ref: "#/components/schemas/Ticket" } }
      responses:
        "201":
          description: How many were stored
          content:
            application/json:
              schema:
                type: object
                required: [stored]
                properties:
                  stored: { type: integer }
components:
  schemas:
    Ticket:
      type: object
      required: [number, account]
      properties:
        number: { type: integer }
        account: { type: string }
