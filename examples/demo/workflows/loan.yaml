description: >-
  Opens a loan account and pays it out. A taxId that starts with X stops at the identity check;
  an amount above 50000 is refused by the bank, and the account is closed again.
route: POST /loans
# An application that is submitted twice is one run, and gets one answer.
idempotencyKey: ${context.applicationId}
inputSchema:
  type: object
  required: [applicationId, taxId, amount]
  properties:
    applicationId: { type: string, minLength: 1, examples: [A-1001] }
    taxId: { type: string, examples: [T-4711] }
    amount: { type: number, exclusiveMinimum: 0, examples: [2500] }
steps:
  - id: identity
    type: http
    target: { connection: bank, url: /identity-checks, method: POST }
    readOnly: true
    input:
      body: { taxId: "${context.taxId}" }
    retry: { attempts: 3 }

  # If the answer has no `match` at all, the run fails too: the gate never opens by default.
  - id: gate
    type: status
    when: ${identity.match != true}
    status: failed
    reason: The identity check did not match.

  - id: account
    type: http
    target: { connection: bank, url: /accounts, method: POST }
    input:
      body: { identityCheck: "${identity.reference}" }
    idempotencyKey: true
    compensate:
      id: closeAccount
      type: http
      target: { connection: bank, url: "/accounts/${account.id}", method: DELETE }
      retry: { attempts: 3 }

  - id: payout
    type: http
    target: { connection: bank, url: /payouts, method: POST }
    input:
      body: { account: "${account.id}", amount: "${context.amount}" }
    idempotencyKey: true
    retry: { attempts: 3, timeout: 5s }

response:
  status: 201
  body:
    account: ${account.id}
    payout: ${payout.id}
    amount: ${payout.amount}
