# Gives the bot a browser. Copy these keys into your config, and install Chromium: apt-get install chromium
#
# Unlike web_fetch, a browser can reach private addresses. Opening a page therefore asks each time.
# All channels that have the server share one browser, with its tabs and cookies.
mcp:
  browser:
    # A shell only to find Chromium on PATH. Playwright starts it with --disable-background-networking.
    command: sh
    args:
      - -c
      - >-
        exec npx --yes @playwright/mcp@0.0.86
        --browser chromium --executable-path "$(command -v chromium)"
        --headless --isolated --output-dir ./data/browser
    # Chromium's own sandbox needs a user other than root. In a container that runs as root, set this to "false".
    env: { PLAYWRIGHT_MCP_SANDBOX: "true" }
    timeout: 90s

defaults:
  allow: [browser__browser_snapshot]
