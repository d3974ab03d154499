openapi: 3.1.0
info: { title: The demo's shop, version: "1" }
paths:
  /customers/{id}:
    get:
      operationId: getCustomer
      summary: Get a customer
      parameters: [{ $ref: "#/components/parameters/id" }]
      responses:
        "200":
          description: The customer
          content:
            application/json:
              schema:
                type: object
                required: [id, name, tier]
                properties:
                  id: { type: string }
                  name: { type: string }
                  tier: { type: string, enum: [gold, basic] }
        "404": { $ref: "#/components/responses/Error" }
  /orders:
    get:
      operationId: listOrders
      summary: List a customer's orders
      parameters:
        - { name: customerId, in: query, required: true, schema: { type: string } }
      responses:
        "200":
          description: The orders
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, customerId, productId, quantity, total]
                  properties:
                    id: { type: string }
                    customerId: { type: string }
                    productId: { type: string }
                    quantity: { type: integer }
                    total: { type: number }
  /orders/{id}/payments:
    post:
      operationId: markPaid
      summary: Mark an order as paid
      parameters: [{ $ref: "#/components/parameters/id" }]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                event: { type: string }
      responses:
        "200":
          description: The order is paid
          content:
            application/json:
              schema:
                type: object
                required: [id, paid]
                properties:
                  id: { type: string }
                  paid: { type: boolean }
        "404": { $ref: "#/components/responses/Error" }
  /products:
    get:
      operationId: listProducts
      summary: List all products
      responses:
        "200":
          description: The products
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, name, price]
                  properties:
                    id: { type: string }
                    name: { type: string }
                    price: { type: number }
  /loyalty/{id}:
    get:
      operationId: getLoyalty
      summary: Get a customer's points
      parameters: [{ $ref: "#/components/parameters/id" }]
      responses:
        "200":
          description: The points
          content:
            application/json:
              schema:
                type: object
                required: [points]
                properties:
                  points: { type: integer }
        "503": { $ref: "#/components/responses/Error" }
components:
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
  responses:
    Error:
      description: What went wrong
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { type: string }
