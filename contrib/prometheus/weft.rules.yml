# Alerts for weft. Scrape every manager of one fabric in one job, whose name starts with "weft".
# The windows suit a perfmgr_sweep_time_s of up to 300.
groups:
  - name: weft
    rules:
      - alert: WeftManagerDown
        expr: up{job=~"weft.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The manager at {{ $labels.instance }} does not answer."
      - alert: WeftNoMaster
        expr: count by (job) (up{job=~"weft.*"}) unless count by (job) (weft_manager_state{state="master"} == 1 or (weft_manager_state{state="watching"} == 1 unless on (job, instance) weft_alarms{code="no-master"}))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No manager of {{ $labels.job }} is the master."
      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_manager_state{state="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value }} masters, so the fabric may be split."
      - alert: WeftSubnetNotUp
        expr: weft_subnet_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Some ports are not Active or not routed; see weft status."
      - alert: WeftCreditLoop
        expr: weft_routing_credit_loop == 1
        labels: {severity: critical}
        annotations:
          summary: "The routes have a credit loop, and can deadlock."
      - alert: WeftAlarm
        expr: weft_alarms{code!~"ignored-options|unknown-guid|qos-off|adaptive-routing|missing-switch|missing-cable"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The alarm {{ $labels.code }} lasts; see weft status."
      - alert: WeftSwitchLost
        expr: max by (job) (weft_alarms{code="missing-switch"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A switch of {{ $labels.job }} is lost; see weft status and weft nodes --missing."
      - alert: WeftCableLost
        expr: max by (job) (weft_alarms{code="missing-cable"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A cable between switches of {{ $labels.job }} is down; see weft links --down."
      - alert: WeftLinkDegraded
        expr: weft_link_condition{condition=~"slow|unhealthy"} unless ignoring (condition) weft_link_condition{condition="drained"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.peer_name }} port {{ $labels.peer_port }} is {{ $labels.condition }}."
      - alert: WeftBadCable
        expr: |
          sum without (counter) (increase(weft_port_error_details_total{counter=~"SymbolErrorCounter|LinkErrorRecoveryCounter|PortRcvErrors|LocalLinkIntegrityErrors"}[15m]))
            * on (job, instance, guid, port) group_left (name, peer_name, peer_port) weft_port_info > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} port {{ $labels.port }}, cabled to {{ $labels.peer_name }} port {{ $labels.peer_port }}, keeps receiving errors."
      - alert: WeftLinkFlapping
        expr: |
          increase(weft_port_error_details_total{counter="LinkDownedCounter"}[1h])
            * on (job, instance, guid, port) group_left (name) weft_port_info > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} port {{ $labels.port }} keeps losing its link."
      - alert: WeftCountersUnread
        expr: weft_perf_unread_ports > 0 and on (job, instance) weft_manager_state{state="master"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The counters of {{ $value }} ports cannot be read; weft's log names one."
      - alert: WeftSAOverloaded
        expr: sum by (job, instance) (rate(weft_sa_responses_total{outcome="busy"}[5m])) > 1 and on (job, instance) weft_manager_state{state="master"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The subnet administrator is turning requests away."
