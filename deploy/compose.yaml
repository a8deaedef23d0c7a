# Separate parts on PostgreSQL and Redis. It needs a .env file beside it: see docs/reference/running.md.
x-part: &part
  image: tickwell
  init: true
  restart: unless-stopped
  environment:
    TICKWELL_DATABASE_URL: postgres://tickwell@database/tickwell
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    TICKWELL_BROKER_URL: redis://broker:6379/0
    TICKWELL_SECRET_KEY: ${TICKWELL_SECRET_KEY:?Set it in .env}
    TICKWELL_ENCRYPTION_KEY: ${TICKWELL_ENCRYPTION_KEY:?Set it in .env}
    TICKWELL_URL: ${TICKWELL_URL:-http://localhost:8000}
    TICKWELL_TRUSTED_PROXIES: ${TICKWELL_TRUSTED_PROXIES:-}
  volumes:
    - home:/var/lib/tickwell # shared, so that workers see the sample's files
  depends_on:
    migrate: {condition: service_completed_successfully}
    broker: {condition: service_started}

services:
  migrate:
    <<: *part
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    restart: "no"
    depends_on:
      database: {condition: service_healthy}

  web:
    <<: *part
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

  scheduler:
    <<: *part
    command: [scheduler]

  worker:
    <<: *part
    command: [worker]
    stop_grace_period: 10m # for the runs in hand to finish

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tickwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tickwell]
      interval: 2s
      retries: 30

  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it carries no state

volumes:
  home:
  database:
