format: 1
code: LOAD
name: Load
schedule:
  time_zone: UTC
  from: '2026-01-01T00:00:00'
  rules:
  - kind: ical
    expression: FREQ=DAILY;BYHOUR=6
  run_on_start: false
  on_closed_day: run
  overlap: wait
  missed: latest
  retries: 0
  retry_delay_minutes: 5
  time_limit_minutes: 360
parameters: []
steps:
- id: say
  type: message
  text: For {{ run.business_date }}
