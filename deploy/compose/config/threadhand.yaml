# A saved change is applied while the bot runs. The variables come from compose.yaml.
dataDir: /var/lib/threadhand/data
redis: redis://:${REDIS_PASSWORD}@redis:6379
http: { host: 0.0.0.0, port: 3000 }
# Keep it below stop_grace_period.
shutdownGrace: 2m

slack:
  botToken: ${SLACK_BOT_TOKEN}
  appToken: ${SLACK_APP_TOKEN}
models:
  main: { provider: anthropic, apiKey: "${ANTHROPIC_API_KEY}" }

# Without approvers, the workspace's admins decide.
# defaults:
#   approvers: ["slack:U0123"]
