# yaml-language-server: $schema=./threadhand.schema.json
# A tour of the config; docs/configuration.md lists every key. `threadhand init` writes a short one for you.
# Variables come from the environment, or from .env beside this file. Paths start at this file.

dataDir: ./data # threads, the ledger and the audit trail
timezone: Europe/Berlin # of budgets, reports and schedules
retention: 90d # of idle threads and their files
budget: { monthly: 500 } # US dollars, for the whole bot

http:
  port: 3000 # webhooks, /healthz and /metrics; loopback unless `host` is set

slack:
  botToken: ${SLACK_BOT_TOKEN}
  appToken: ${SLACK_APP_TOKEN}

# discord:
#   token: ${DISCORD_TOKEN}

models:
  main:
    provider: anthropic
    apiKey: ${ANTHROPIC_API_KEY}
    fallback: local
  local:
    provider: ollama
    model: qwen3
    contextWindow: 32000
    price: { input: 0, output: 0 } # US dollars per million tokens

tools: # your own commands: an argv, never a shell
  deploy:
    description: Deploy a service
    inputs:
      service: { enum: [api, web] }
      version: { pattern: "^v[0-9.]+$" }
    run: [./deploy.sh, "{{service}}", "{{version}}"]
    dryRun: [./deploy.sh, --plan, "{{service}}", "{{version}}"] # its output goes on the card
    env: { DEPLOY_KEY: "${DEPLOY_KEY}" } # only this tool gets it
    approvals: 2
    lock: "deploy:{{service}}" # one at a time, across threads

# mcp:
#   tickets: { url: "https://tickets.example.com/mcp", headers: { Authorization: "Bearer ${TICKETS_TOKEN}" } }

agents: # team members that the bot can delegate to
  researcher:
    description: Reads logs and code, and sums them up
    prompt: You research. Report what you found, and where.
    tools: [read_file, grep, glob]

# skills: ./skills
# runbooks: ./runbooks

triggers:
  alerts: # POST /hooks/alerts with this bearer token
    webhook: { token: "${ALERT_TOKEN}" }
    channel: slack:C0123456789
    prompt: Triage this alert.
  handover:
    cron: "0 9 * * 1-5"
    channel: slack:C0123456789
    prompt: Sum up what is still open.

defaults: # the policy of every channel
  model: main
  mode: ask
  allow:
    - shell(npm test)
  deny:
    - shell(git push --force *)
  approvers: [slack:S0123456789] # a user group
  approvalTimeout: 24h
  approvalChannel: slack:C0999999999 # open cards also appear here
  remindAfter: 15m
  notify: [slack:S0123456789] # whom the model may call, beside people in the thread
  sandbox: bubblewrap
  budget: { daily: 5, monthly: 100 }

channels: # overrides, key by key
  slack:C0123456789:
    approvals: 2
    disable: [web_fetch]
