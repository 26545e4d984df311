# A control node, workers, PostgreSQL and Redis, with the lake in a bucket of yours.
# docs/scaling.md says how to start it.
name: crawl-assets

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # For any other variable, such as CRAWL_SEARCH_URL.
  env_file: [{path: secrets/node.env, required: false}]
  environment:
    CRAWL_LEDGER_URL: postgresql://crawl@postgres/crawl
    CRAWL_LEDGER_PASSWORD_FILE: /run/secrets/postgres_password
    CRAWL_BROKER_URL: redis://redis:6379/0
    CRAWL_BROKER_PASSWORD_FILE: /run/secrets/redis_password
    CRAWL_SECRET_KEY_FILE: /run/secrets/secret_key
    CRAWL_LAKE_URL: ${CRAWL_LAKE_URL:?set it to s3://BUCKET/PREFIX}
    AWS_SHARED_CREDENTIALS_FILE: /run/secrets/aws_credentials
    # Passed on if they are set.
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
    CRAWL_SHARDS:
  secrets: [postgres_password, redis_password, secret_key, aws_credentials]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  control:
    <<: *node
    command: [crawl, up, --role, control]
    volumes: ["control:/data"]
    # The UI and the API listen only on the loopback that it shares with the proxy. The network is
    # the proxy's, since a container that restarts gets a new one and would leave the other behind.
    network_mode: service:proxy

  worker:
    <<: *node
    command: [crawl, up, --role, worker, --slots, "${CRAWL_SLOTS:-4}"]
    networks: [private, outside]
    deploy: {replicas: "${CRAWL_WORKERS:-2}"}

  proxy:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    restart: unless-stopped
    cap_drop: [ALL]
    networks: [private, outside]
    ports:
      - "${CRAWL_BIND:-127.0.0.1}:8443:8443"
      - "${CRAWL_BIND:-127.0.0.1}:8444:8444"
    volumes: ["./proxy.conf:/etc/nginx/conf.d/default.conf:ro"]
    secrets: [tls_certificate, tls_key, logins]

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=500]
    networks: [private]
    environment:
      POSTGRES_USER: crawl
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, crawl]
      interval: 5s
      retries: 24

  # It keeps nothing on disk: the ledger says what is due, and a lost run is launched again.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command: [redis-server, /run/secrets/redis_conf]
    networks: [private]
    secrets: [redis_conf]

networks:
  private: {internal: true}
  outside: {}

volumes:
  control: {}
  postgres: {}

secrets:
  postgres_password: {file: secrets/postgres_password}
  redis_password: {file: secrets/redis_password}
  redis_conf: {file: secrets/redis_conf}
  secret_key: {file: secrets/secret_key}
  aws_credentials: {file: secrets/aws_credentials}
  tls_certificate: {file: secrets/tls_certificate}
  tls_key: {file: secrets/tls_key}
  logins: {file: secrets/logins}
