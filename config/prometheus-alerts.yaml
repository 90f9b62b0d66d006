# Alerting rules for Prometheus: list this file under `rule_files`. With several bots, add each one's `job` to the selectors.
groups:
  - name: threadhand
    rules:
      - alert: ThreadhandNotListening
        # With no process up there is no series, and a sum of nothing is not 0.
        expr: (sum(threadhand_gateway_active) or vector(0)) != 1
        for: 1m
        annotations:
          summary: Not exactly one gateway is active.
      - alert: ThreadhandDisconnected
        expr: threadhand_platform_connected == 0
        for: 1m
        annotations:
          summary: "{{ $labels.platform }} cannot be reached."
      - alert: ThreadhandToolOutcomeUnknown
        # A process that starts after a crash counts the call before its first scrape, so no increase is seen.
        expr: |
          increase(threadhand_tool_calls_total{outcome="unknown"}[10m]) > 0
          or (threadhand_tool_calls_total{outcome="unknown"} > 0
            and ignoring (outcome) time() - threadhand_process_start_time_seconds < 600)
        annotations:
          summary: A process died inside a tool. Check what the tool did.
