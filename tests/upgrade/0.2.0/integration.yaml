format: 1
code: NEW_SUPPLIERS
name: Daily new suppliers to file
description: Writes the suppliers that were added or changed since the last successful run to a CSV file.
labels:
- Purchasing
schedule:
  time_zone: Europe/Berlin
  from: '2150-01-02T00:00:00'
  rules:
  - kind: ical
    expression: FREQ=DAILY;BYHOUR=6
  run_on_start: false
  calendar: office
  on_closed_day: run
  overlap: wait
  missed: latest
  retries: 0
  retry_delay_minutes: 5
  time_limit_minutes: 360
  deadline:
    at: 08:00
parameters:
- name: lastRunTime
  type: datetime
  default: '1970-01-01T00:00:00Z'
  description: When the last successful run started
steps:
- id: suppliers
  name: Read the suppliers
  type: sql_query
  connection: sample_suppliers
  sql: select id, name, updated_at from suppliers where updated_at >= :since order by id
  bind:
    since: '{{ params.lastRunTime - minutes(5) - days(2) }}'
- id: changed
  name: Only new or changed
  type: only_changed
  from: suppliers
  key:
  - id
- id: rows
  name: Put names in capitals
  type: map
  from: changed
  fields:
    id: '{{ row.id }}'
    name: '{{ row.name | upper }}'
- id: file
  name: Write the file
  type: write_file
  from: rows
  connection: sample_outbox
  path: suppliers-{{ run.id }}.csv
  if_empty: skip
- id: remember
  name: Remember the time
  type: assign
  parameter: lastRunTime
  value: '{{ run.started_at }}'
