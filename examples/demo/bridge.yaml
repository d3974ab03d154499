# `api-bridge serve --demo` starts the sample upstreams and sets DEMO_URL to their address.
workflows: ./workflows
connections:
  shop:
    baseUrl: ${env.DEMO_URL}/shop
    openapi: ./openapi/shop.yaml
  bank:
    baseUrl: ${env.DEMO_URL}/bank
    openapi: ./openapi/bank.yaml
    auth: { type: bearer, token: demo-bank-token }
  # The prefix keeps a schedule that runs unasked away from the connections and tenants of your own configuration.
  demo-helpdesk: { perTenant: true, openapi: ./openapi/helpdesk.yaml }
  demo-warehouse:
    baseUrl: ${env.DEMO_URL}/warehouse
    openapi: ./openapi/warehouse.yaml
tenants:
  demo-garden:
    connections:
      demo-helpdesk:
        baseUrl: ${env.DEMO_URL}/helpdesk
        auth: { type: bearer, token: demo-garden-token }
  demo-bakery:
    connections:
      demo-helpdesk:
        baseUrl: ${env.DEMO_URL}/helpdesk
        auth: { type: bearer, token: demo-bakery-token }
secrets:
  webhookKey: demo-webhook-key
