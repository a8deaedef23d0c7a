format: 1
code: RATED
name: Rated
on_error: set_aside
parameters: []
steps:
- id: rows
  type: sql_query
  connection: sample_suppliers
  sql: select id from suppliers
- id: rated
  name: Find the rate
  type: map
  from: rows
  fields:
    rate: '{{ row.id | lookup("rates", "Rate") }}'
    twice: '{{= [id] * 2 }}'
