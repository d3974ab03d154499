description: Everything the account page shows, in one call. Try c1; for c2 the loyalty service is down.
route: GET /customers/{customerId}/dashboard
access: anonymous
inputSchema:
  type: object
  properties:
    customerId: { type: string, examples: [c1, c2] }
steps:
  - id: customer
    type: http
    target: { connection: shop, url: "/customers/{id}" }
    input:
      params: { id: "${context.customerId}" }
    timeout: 4s
    catch:
      - when: ${error.status == 404}
        children:
          - id: unknownCustomer
            type: status
            status: failed
            response:
              status: 404
              body: { error: No such customer }

  - id: details
    type: parallel
    children:
      - id: orders
        type: http
        target: { connection: shop, url: /orders }
        input:
          query: { customerId: "${customer.id}" }

      - id: products
        type: http
        target: { connection: shop, url: /products }
        cache: { ttl: 1m }
        output:
          select: ${indexBy(response.body, 'id')}

      # The page is still useful without points.
      - id: loyalty
        type: http
        target: { connection: shop, url: "/loyalty/${customer.id}" }
        timeout: 500ms
        optional: true
        fallback: { points: null }

response:
  body:
    name: ${customer.name}
    orders: "${orders.map(o, {'id': o.id, 'product': products[o.productId].name, 'total': o.total})}"
    spent: ${sum(orders.map(o, o.total))}
    points: ${loyalty.points}
