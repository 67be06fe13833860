# promtool test rules weft.rules.test.yml
rule_files: [weft.rules.yml]
evaluation_interval: 1m
tests:
  - name: a healthy pair of managers
    interval: 1m
    input_series:
      - {series: 'up{job="weft", instance="a"}', values: 1x30}
      - {series: 'up{job="weft", instance="b"}', values: 1x30}
      - {series: 'up{job="node", instance="c"}', values: 0x30}
      - {series: 'weft_manager_state{job="weft", instance="a", state="master"}', values: 1x30}
      - {series: 'weft_manager_state{job="weft", instance="b", state="master"}', values: 0x30}
      - {series: 'weft_subnet_up{job="weft", instance="a"}', values: 1x10 0 1x18}
      - {series: 'weft_switches{job="weft", instance="a"}', values: 8x10 9x19}
      - {series: 'weft_routing_credit_loop{job="weft", instance="a"}', values: 0x30}
      - {series: 'weft_alarms{job="weft", instance="a", code="ignored-options"}', values: 1x30}
      - {series: 'weft_perf_unread_ports{job="weft", instance="b"}', values: 3x30}
      - {series: 'weft_sa_responses_total{job="weft", instance="b", outcome="busy"}', values: 0+600x30}
      - {series: 'weft_link_condition{job="weft", instance="a", guid="0x1", condition="slow"}', values: 1x30}
      - {series: 'weft_link_condition{job="weft", instance="a", guid="0x1", condition="drained"}', values: 1x30}
      - {series: 'weft_port_info{job="weft", instance="a", guid="0x1", port="3", name="leaf"}', values: 1x30}
      - {series: 'weft_port_error_details_total{job="weft", instance="a", guid="0x1", port="3", counter="SymbolErrorCounter"}', values: 900x30}
      - {series: 'weft_port_error_details_total{job="weft", instance="a", guid="0x1", port="3", counter="PortXmitDiscards"}', values: 0+50x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: the master has gone
    interval: 1m
    input_series:
      - {series: 'up{job="weft", instance="a"}', values: 0x5}
    alert_rule_test:
      - alertname: WeftNoMaster
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: weft, severity: critical}
            exp_annotations: {summary: No manager of weft is the master.}
      - alertname: WeftManagerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: weft, instance: a, severity: warning}
            exp_annotations: {summary: The manager at a does not answer.}

  - name: two watchers, of which one sees a master
    interval: 1m
    input_series:
      - {series: 'up{job="weft-a", instance="a"}', values: 1x5}
      - {series: 'up{job="weft-b", instance="b"}', values: 1x5}
      - {series: 'weft_manager_state{job="weft-a", instance="a", state="watching"}', values: 1x5}
      - {series: 'weft_manager_state{job="weft-b", instance="b", state="watching"}', values: 1x5}
      - {series: 'weft_alarms{job="weft-b", instance="b", code="no-master"}', values: 1x5}
    alert_rule_test:
      - alertname: WeftNoMaster
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: weft-b, severity: critical}
            exp_annotations: {summary: No manager of weft-b is the master.}

  - name: a fabric in trouble
    interval: 1m
    input_series:
      - {series: 'weft_manager_state{job="weft", instance="a", state="master"}', values: 1x30}
      - {series: 'weft_manager_state{job="weft", instance="b", state="master"}', values: 1x30}
      - {series: 'weft_subnet_up{job="weft", instance="a"}', values: 0x30}
      - {series: 'weft_alarms{job="weft", instance="a", code="missing-switch"}', values: 1x30}
      - {series: 'weft_alarms{job="weft", instance="b", code="missing-switch"}', values: 1x30}
      - {series: 'weft_alarms{job="weft", instance="a", code="missing-cable"}', values: 2x30}
      - {series: 'weft_routing_credit_loop{job="weft", instance="a"}', values: 1x30}
      - {series: 'weft_alarms{job="weft", instance="a", code="duplicate-guid"}', values: 1x30}
      - {series: 'weft_perf_unread_ports{job="weft", instance="a"}', values: 3x30}
      - {series: 'weft_sa_responses_total{job="weft", instance="a", outcome="busy"}', values: 0+600x30}
      - {series: 'weft_link_condition{job="weft", instance="a", guid="0x1", condition="slow"}', values: 1x30}
      - {series: 'weft_port_info{job="weft", instance="a", guid="0x1", port="3", name="leaf", peer_name="spine", peer_port="7"}', values: 1x30}
      - {series: 'weft_port_error_details_total{job="weft", instance="a", guid="0x1", port="3", counter="SymbolErrorCounter"}', values: 1+5x30}
      - {series: 'weft_port_error_details_total{job="weft", instance="a", guid="0x1", port="3", counter="LinkDownedCounter"}', values: 1+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="WeftSeveralMasters"}', value: 1}
          - {labels: '{alertname="WeftSubnetNotUp"}', value: 1}
          - {labels: '{alertname="WeftCreditLoop"}', value: 1}
          - {labels: '{alertname="WeftAlarm"}', value: 1}
          - {labels: '{alertname="WeftSwitchLost"}', value: 1}
          - {labels: '{alertname="WeftCableLost"}', value: 1}
          - {labels: '{alertname="WeftLinkDegraded"}', value: 1}
          - {labels: '{alertname="WeftBadCable"}', value: 1}
          - {labels: '{alertname="WeftLinkFlapping"}', value: 1}
          - {labels: '{alertname="WeftCountersUnread"}', value: 1}
          - {labels: '{alertname="WeftSAOverloaded"}', value: 1}
    alert_rule_test:
      - alertname: WeftBadCable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: weft, instance: a, guid: "0x1", port: "3", name: leaf, peer_name: spine, peer_port: "7", severity: warning}
            exp_annotations: {summary: "leaf port 3, cabled to spine port 7, keeps receiving errors."}
