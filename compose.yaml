# Two instances with PostgreSQL and RabbitMQ. See docs/operations.md for the variables that it needs.
name: api-bridge

x-bridge: &bridge
  build: .
  command: [serve, --host, 0.0.0.0, --config, /bridge/bridge.yaml]
  configs:
    - { source: bridge, target: /bridge/bridge.yaml }
  environment:
    BRIDGE_ADMIN_KEY: ${BRIDGE_ADMIN_KEY:?make one with openssl rand -hex 24}
    BRIDGE_STORE_KEY: ${BRIDGE_STORE_KEY:-}
    BRIDGE_PREVIOUS_STORE_KEY: ${BRIDGE_PREVIOUS_STORE_KEY:-}
    DATABASE_URL: postgres://bridge:${POSTGRES_PASSWORD}@postgres:5432/bridge
    RABBITMQ_URL: amqp://bridge:${RABBITMQ_PASSWORD}@rabbitmq:5672
  depends_on:
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
  restart: unless-stopped
  # Runs in flight finish before an instance stops.
  stop_grace_period: 2m

services:
  bridge-1:
    <<: *bridge
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]

  bridge-2:
    <<: *bridge
    ports: ["127.0.0.1:8081:8080", "127.0.0.1:50052:50051"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: bridge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the image's first start serves only a socket while it sets up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bridge]
      interval: 2s
      retries: 30
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:3.13
    # RabbitMQ files its queues under the host's name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: bridge
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?make one with openssl rand -hex 24}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      # Not rabbitmq-diagnostics: run as root before the server is up, it leaves a cookie that the server cannot read.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 2s
      retries: 60
    restart: unless-stopped

configs:
  bridge:
    content: |
      store: $${env.DATABASE_URL}
      brokers:
        rabbit: { type: rabbitmq, url: "$${env.RABBITMQ_URL}" }

volumes:
  postgres:
  rabbitmq:
