format: 1
code: CLOSE
name: Close
schedule:
  time_zone: UTC
  from: '2027-01-02T12:48:08'
  rules:
  - kind: ical
    expression: FREQ=DAILY;COUNT=1
  run_on_start: false
  on_closed_day: run
  overlap: wait
  missed: latest
  retries: 0
  retry_delay_minutes: 5
  time_limit_minutes: 360
  wait_for:
  - integration: LOAD
    match: latest
  - connection: sample_outbox
    pattern: statement.csv
parameters: []
steps:
- id: hello
  type: message
  text: Hello
