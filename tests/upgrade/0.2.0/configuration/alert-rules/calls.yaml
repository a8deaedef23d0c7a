name: Calls
enabled: true
integration: CALLS
conditions:
- failed
- recovered
failures_in_a_row: 1
running_minutes: 60
late_minutes: 10
ending_days: 7
connection: shop
to: []
