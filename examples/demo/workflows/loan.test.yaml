connections:
  bank: { baseUrl: https://bank.example.com }
cases:
  - name: retries the payout under a key
    request: &application
      body: { applicationId: A-1, taxId: T-1, amount: 2500.5 }
    upstreams:
      - &identity
        request: { method: POST, url: /identity-checks, body: { taxId: T-1 } }
        response: { body: { match: true, reference: r1 } }
      - &account
        request: { method: POST, url: /accounts, body: { identityCheck: r1 } }
        response: { status: 201, body: { id: a1 } }
      - request: &payout
          method: POST
          url: /payouts
          headers: { Idempotency-Key: <any> }
          body: { account: a1, amount: 2500.5 }
        error: reset
      - request: *payout
        response: { status: 201, body: { id: p1, amount: 2500.5 } }
    expect:
      status: 201
      body: { account: a1, payout: p1, amount: 2500.5 }

  - name: stops at a failed identity check
    request: *application
    upstreams:
      - request: { method: POST, url: /identity-checks }
        response: { body: { match: false } }
    expect:
      problem: { status: 422, step: gate }

  - name: closes the account when the payout is refused
    request: *application
    upstreams:
      - *identity
      - *account
      - { request: *payout, response: { status: 422 } }
      - { request: { method: DELETE, url: /accounts/a1 }, response: { status: 204 } }
    expect:
      problem:
        compensations: [{ step: account, state: completed }]

  - name: keeps the account open while the money may have left
    request: *application
    upstreams:
      - *identity
      - *account
      - { request: *payout, error: hang, times: 3 }
    expect:
      problem:
        uncertain: [payout]
        compensations: [{ step: account, state: withheld }]
