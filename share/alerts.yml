# Prometheus alert rules for berth. Name this file under rule_files in prometheus.yml.
groups:
  - name: berth
    rules:
      - alert: BerthControllerDown
        expr: berth_up == 0 or absent(berth_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The controller does not answer, or its metrics cannot be scraped.

      # These two have no series on a cluster with one controller.
      - alert: BerthNoStandby
        expr: berth_standbys_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "No standby controller is ready to take over. See: berth nodes"

      - alert: BerthLeaderKeepsChanging
        expr: changes(berth_leader_epoch[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: "The controllers keep taking over from each other. See their logs."

      - alert: BerthNodeOffline
        expr: berth_node_state{state="offline"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is out of contact."

      - alert: BerthNodeUnhealthy
        expr: berth_node_state{state="unhealthy"} == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} can start no job. See: berth nodes"

      # A node that keeps failing and recovering may never be unhealthy for two minutes.
      - alert: BerthNodeFailsLaunches
        expr: increase(berth_node_failed_launches_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Launches have failed on {{ $labels.node }}. See: berth events --node {{ $labels.node }}"

      - alert: BerthGpuFault
        expr: berth_gpu_fault == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is out of service."

      # Only where other nodes confine, since a site may have chosen not to.
      - alert: BerthNodeUnconfined
        expr: >
          berth_node_confines == 0
          and on (instance, node) berth_node_state{state="online"} == 1
          and on (instance, resource) max by (instance, resource) (berth_node_confines) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} does not confine its jobs' {{ $labels.resource }}. Run there: berth doctor"

      - alert: BerthMostJobsFail
        expr: >
          increase(berth_jobs_failed_total[30m]) > 20
          and increase(berth_jobs_failed_total[30m]) > 0.8 * increase(berth_jobs_started_total[30m])
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most of the jobs that start are failing.

      # A backup that fails is tried again every ten minutes.
      - alert: BerthBackupsFail
        expr: berth_backup_failing == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Scheduled backups are failing. See: berth doctor"

      - alert: BerthBackupOverdue
        expr: time() - berth_backup_last_success_timestamp_seconds > 2 * berth_backup_interval_seconds
        for: 1h
        labels: { severity: critical }
        annotations:
          summary: "Two backups in a row are missing. See: berth doctor"
