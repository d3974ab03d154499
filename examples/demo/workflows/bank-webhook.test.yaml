secrets: { webhookKey: test-key }
cases:
  - name: passes the confirmation on
    request:
      headers: &signed
        Content-Type: application/json
        X-Signature: 72a30f109b98ba1f730e8eaab72241b27355b905189ca04f85c900d3af3935d8
      body: '{"payoutId": "p1", "state": "settled"}'
    expect:
      status: 204
      signals: [{ key: "payout:p1", value: { state: settled } }]

  - name: sends no signal for a body that was changed
    request:
      headers: *signed
      body: '{"payoutId": "p2", "state": "settled"}'
    expect: { status: 401, signals: [] }
