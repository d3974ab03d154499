connections:
  bank: { baseUrl: https://bank.example.com }
cases:
  - name: ends with what the bank says a day later
    request: &request
      body: { reference: P-1, account: a1, amount: 250 }
    upstreams: &accepted
      - request: { method: POST, url: /payouts, body: { account: a1, amount: 250 } }
        response: { status: 201, body: { id: p1 } }
    signals:
      - { key: "payout:p1", value: { state: settled }, delay: 1d }
    expect:
      body: { payout: p1, state: settled }

  - name: reports the payout if the bank stays silent
    request: *request
    upstreams: *accepted
    expect:
      problem: { code: timeout, step: confirmation, written: [payout] }
