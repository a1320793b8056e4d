# `docker compose up` needs no .env and no keys. docs/operating.md explains the rest.
name: crows

x-confined: &confined
  user: "10001:10001"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  logging:
    driver: local

x-image: &image
  <<: *confined
  image: so-many-crows:0.2.0 # a new release has a new name, so that `up` builds it
  pull_policy: never # `setup` builds it

x-service: &service
  <<: *image
  restart: unless-stopped
  depends_on:
    nats:
      condition: service_healthy
  healthcheck: # a service touches this file each second while it hears itself on NATS and can read the log
    test: [CMD-SHELL, "find /tmp/healthy -newermt '5 seconds ago' | grep -q ."]
    interval: 5s
    timeout: 3s
    retries: 2
    start_period: 2m

# Blank counts as unset, so every default lives in the program alone.
x-settings: &settings
  CROWS_HOME: /home/crows/.crows
  CROWS_ENV_FILE: /run/crows/env # its secrets, from `setup`
  CROWS_NATS_URL: nats://nats:4222
  CROWS_FLOCK_CAP: ${CROWS_FLOCK_CAP:-}
  CROWS_MURDER_SIZE: ${CROWS_MURDER_SIZE:-}
  CROWS_MAX_ITEMS: ${CROWS_MAX_ITEMS:-}
  CROWS_MAX_SUBTASKS: ${CROWS_MAX_SUBTASKS:-}
  CROWS_TOKENS_PER_ITEM: ${CROWS_TOKENS_PER_ITEM:-}
  CROWS_TOKENS_PER_LIST: ${CROWS_TOKENS_PER_LIST:-}
  CROWS_DOLLARS_PER_DAY: ${CROWS_DOLLARS_PER_DAY:-}
  CROWS_CROW_TIMEOUT: ${CROWS_CROW_TIMEOUT:-}
  CROWS_REQUESTS_PER_MINUTE: ${CROWS_REQUESTS_PER_MINUTE:-}
  CROWS_MAX_SPUN_CROWS: ${CROWS_MAX_SPUN_CROWS:-}
  CROWS_MAX_HOPS: ${CROWS_MAX_HOPS:-}
  CROWS_LEASE: ${CROWS_LEASE:-}
  CROWS_PATIENCE: ${CROWS_PATIENCE:-}
  CROWS_IDLE_AFTER: ${CROWS_IDLE_AFTER:-}
  CROWS_SPOT_CHECKS: ${CROWS_SPOT_CHECKS:-}
  CROWS_JEV_THRESHOLD: ${CROWS_JEV_THRESHOLD:-}

services:
  # Makes the secrets on first start, and hands each container its own, in a volume that no other mounts.
  setup:
    <<: *image
    build: .
    command: [crows, provision, /run/handout, --store, /var/lib/nats]
    network_mode: none
    volumes:
      - secrets:/home/crows/.crows
      - log:/var/lib/nats # so that the new volume belongs to the user that NATS runs as
      - for-nats:/run/handout/nats
      - for-gateway:/run/handout/gateway
      - for-boss:/run/handout/boss
      - for-sentry:/run/handout/sentry
      - for-elder:/run/handout/elder
      - for-crow-runner:/run/handout/crow-runner
      - for-tool-runner:/run/handout/tool-runner
      - for-quill:/run/handout/quill

  nats:
    <<: *confined
    image: nats:2.14-alpine
    labels: { crows.permissions: "2" } # raised when they change, so that `up` restarts NATS to read them
    command: [nats-server, --config, /run/crows/server.conf]
    restart: unless-stopped
    depends_on:
      setup:
        condition: service_completed_successfully
    ports: ["127.0.0.1:${CROWS_NATS_PORT:-4222}:4222"]
    volumes: ["for-nats:/run/crows:ro", "log:/var/lib/nats"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      timeout: 3s
      retries: 5
      start_period: 2m # after a crash it checks its whole store

  gateway:
    <<: *service
    # The same port inside and out, so that `crows env` and `crows link` are right in both places.
    command: [python, -m, crows_gateway, --health-file, /tmp/healthy, --host, 0.0.0.0, --port, "${CROWS_PORT:-8420}"]
    ports: ["127.0.0.1:${CROWS_PORT:-8420}:${CROWS_PORT:-8420}"]
    volumes: ["for-gateway:/run/crows:ro", "archive:/home/crows/.crows"]
    environment:
      <<: *settings
      CROWS_ALLOWED_HOSTS: ${CROWS_ALLOWED_HOSTS:-}
      CROWS_NOTIFY: ${CROWS_NOTIFY:-}
      CROWS_NOTIFY_TEXT: ${CROWS_NOTIFY_TEXT:-}
      CROWS_URL: http://127.0.0.1:${CROWS_PORT:-8420}
      NATS_URL: nats://127.0.0.1:${CROWS_NATS_PORT:-4222}

  boss:
    <<: *service
    command: [python, -m, crows_boss, --health-file, /tmp/healthy]
    volumes: ["for-boss:/run/crows:ro"]
    environment: *settings

  sentry:
    <<: *service
    command: [python, -m, crows_sentry, --health-file, /tmp/healthy]
    volumes: ["for-sentry:/run/crows:ro"]
    environment: *settings

  elder:
    <<: *service
    command: [python, -m, crows_elder, --health-file, /tmp/healthy]
    volumes: ["for-elder:/run/crows:ro"]
    environment: *settings

  quill:
    <<: *service
    command: [python, -m, crows_quill, --health-file, /tmp/healthy]
    volumes: ["for-quill:/run/crows:ro"]
    environment: *settings

  tool-runner:
    <<: *service
    command: [python, -m, crows_tools, --health-file, /tmp/healthy]
    volumes: ["for-tool-runner:/run/crows:ro"]
    extra_hosts: ["host.docker.internal:host-gateway"] # for a tool server on the host
    environment:
      <<: *settings
      CROWS_TOOLS: ${CROWS_TOOLS:-} # docs/tools.md shows how to mount the file

  crow-runner:
    <<: *service
    command: [python, -m, crows_runner, --health-file, /tmp/healthy]
    volumes: ["for-crow-runner:/run/crows:ro"]
    stop_grace_period: 10m # it stops as soon as its flights have landed
    extra_hosts: ["host.docker.internal:host-gateway"] # for a model server on the host
    environment:
      <<: *settings
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
      ANTHROPIC_WORKSPACE_ID: ${ANTHROPIC_WORKSPACE_ID:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      TYPESAFE_API_KEY: ${TYPESAFE_API_KEY:-}
      TYPESAFE_BASE_URL: ${TYPESAFE_BASE_URL:-}
      CROWS_BRAIN: ${CROWS_BRAIN:-}
      CROWS_EFFORT: ${CROWS_EFFORT:-}
      CROWS_MODEL: ${CROWS_MODEL:-}
      CROWS_SMALL_MODEL: ${CROWS_SMALL_MODEL:-}
      CROWS_JEV_MODEL: ${CROWS_JEV_MODEL:-}
      CROWS_JUDGE: ${CROWS_JUDGE:-}

  # Only on request: docker compose run --rm -T restore < flock.backup
  restore:
    <<: *image
    profiles: [restore]
    command: [crows, restore, "-"]
    depends_on:
      nats:
        condition: service_healthy
    volumes: ["secrets:/home/crows/.crows"]
    environment:
      CROWS_NATS_URL: nats://nats:4222

volumes:
  log: # the flock: the one volume that cannot be made again
  archive:
  secrets:
  for-nats:
  for-gateway:
  for-boss:
  for-sentry:
  for-elder:
  for-crow-runner:
  for-tool-runner:
  for-quill:
