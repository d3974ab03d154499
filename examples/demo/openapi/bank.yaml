openapi: 3.1.0
info: { title: The demo's bank, version: "1" }
paths:
  /identity-checks:
    post:
      operationId: checkIdentity
      summary: Check an applicant's identity
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [taxId]
              properties:
                taxId: { type: string }
      responses:
        "200":
          description: The verdict
          content:
            application/json:
              schema:
                type: object
                required: [match, reference]
                properties:
                  match: { type: boolean }
                  reference: { type: string }
  /accounts:
    post:
      operationId: openAccount
      summary: Open an account
      parameters: [{ $ref: "#/components/parameters/key" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                identityCheck: { type: string }
      responses:
        "201":
          description: The new account
          content:
            application/json:
              schema:
                type: object
                required: [id]
                properties:
                  id: { type: string }
  /accounts/{id}:
    delete:
      operationId: closeAccount
      summary: Close an account
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The account is closed
          content:
            application/json:
              schema:
                type: object
                required: [id, closed]
                properties:
                  id: { type: string }
                  closed: { type: boolean }
  /payouts:
    post:
      operationId: payOut
      summary: Pay an amount out
      parameters: [{ $ref: "#/components/parameters/key" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount]
              properties:
                account: { type: string }
                amount: { type: number }
      responses:
        "201":
          description: The payout
          content:
            application/json:
              schema:
                type: object
                required: [id, amount]
                properties:
                  id: { type: string }
                  amount: { type: number }
        default:
          description: The amount is above the daily limit, or the answer was lost
          content:
            application/json:
              schema:
                type: object
                required: [error]
                properties:
                  error: { type: string }
components:
  parameters:
    key: { name: Idempotency-Key, in: header, schema: { type: string } }
