format: 1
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
