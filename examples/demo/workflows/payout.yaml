description: >-
  Pays out, and waits up to two days for the bank's confirmation. That comes through bank-webhook;
  to play the bank, POST /api/signals with {"key": "payout:ID", "value": {"state": "settled"}}.
route: POST /payouts
idempotencyKey: ${context.reference}
inputSchema:
  type: object
  required: [reference, account, amount]
  properties:
    reference: { type: string, minLength: 1, examples: [P-1001] }
    account: { type: string, examples: [account-1] }
    amount: { type: number, exclusiveMinimum: 0, examples: [250] }
steps:
  - id: payout
    type: http
    target: { connection: bank, url: /payouts, method: POST }
    input:
      body: { account: "${context.account}", amount: "${context.amount}" }
    idempotencyKey: true
    retry: { attempts: 3, timeout: 5s }

  # The caller gets this reply now, and can read the final one at its Location.
  - id: confirmation
    type: await
    key: payout:${payout.id}
    timeout: 2d
    response:
      status: 202
      body: { payout: "${payout.id}", state: pending }

response:
  body: { payout: "${payout.id}", state: "${confirmation.state}" }
