# For `promtool test rules`. One sample a minute.
rule_files: [../../config/prometheus-alerts.yaml]
tests:
  - name: no process is up
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ labels: '{alertname="ThreadhandNotListening"}', value: 1 }]
  - name: unknown outcomes
    interval: 1m
    input_series:
      - { series: 'threadhand_gateway_active{instance="old"}', values: 1x40 }
      - { series: 'threadhand_process_start_time_seconds{instance="old"}', values: -9000x40 }
      - { series: 'threadhand_tool_calls_total{instance="old",outcome="unknown"}', values: 0x18 1x21 }
      - { series: 'threadhand_process_start_time_seconds{instance="new"}', values: _x18 1080x22 }
      - { series: 'threadhand_tool_calls_total{instance="new",outcome="unknown"}', values: _x18 1x22 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 21m
        exp_samples: [{ labels: '{alertname="ThreadhandToolOutcomeUnknown"}', value: 2 }]
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }
      - { expr: ALERTS, eval_time: 38m, exp_samples: [] }
