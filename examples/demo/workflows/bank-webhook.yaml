description: Passes the bank's confirmation on to the payout that waits for it. X-Signature must be the hex HMAC-SHA256 of the body.
route: POST /webhooks/bank
access: anonymous
steps:
  - id: checkSignature
    type: status
    when: ${!secureEquals(hmacSha256(secrets.webhookKey, request.raw), request.headers[?'x-signature'].orValue(''))}
    status: failed
    response:
      status: 401
      body: { error: The signature does not match }

  # Only the body is signed, so the id comes from there and not from `context`, which the query also fills.
  - id: confirm
    type: signal
    key: payout:${request.body.payoutId}
    value: { state: "${request.body.state}" }

response:
  status: 204
