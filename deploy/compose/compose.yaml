# A gateway, two workers and Redis. See docs/deploy.md.
name: threadhand

x-bot: &bot
  build: ../..
  restart: unless-stopped
  stop_grace_period: 150s
  read_only: true
  tmpfs: [/tmp, "/home/node:uid=1000,gid=1000"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    # The folder and not the file, which would go stale when an editor replaces it.
    - ./config:/etc/threadhand:ro
    - data:/var/lib/threadhand
  depends_on:
    redis: { condition: service_healthy }

x-password: &password ${REDIS_PASSWORD:?Set it in .env, to the output of openssl rand -hex 24}

services:
  gateway:
    <<: *bot
    command: [gateway]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      REDIS_PASSWORD: *password
      SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:-}
      SLACK_APP_TOKEN: ${SLACK_APP_TOKEN:-}
      DISCORD_TOKEN: ${DISCORD_TOKEN:-}

  worker:
    <<: *bot
    command: [worker]
    deploy: { replicas: 2 }
    environment:
      REDIS_PASSWORD: *password
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}

  redis:
    image: redis:7.2
    restart: unless-stopped
    command:
      [
        redis-server,
        --appendonly,
        "yes",
        --appendfsync,
        always,
        --maxmemory-policy,
        noeviction,
        --requirepass,
        *password,
      ]
    environment:
      REDISCLI_AUTH: *password
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 24

volumes:
  data:
  redis:
