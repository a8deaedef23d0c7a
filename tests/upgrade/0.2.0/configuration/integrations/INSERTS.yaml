format: 1
code: INSERTS
name: Inserts
parameters:
- name: fails
  type: boolean
  default: true
steps:
- id: rows
  type: sql_query
  connection: sample_suppliers
  sql: select id from suppliers
- id: add
  type: sql_write
  connection: sample_suppliers
  from: rows
  table: sent
- id: check
  type: if
  condition: params.fails
  then:
  - id: end
    type: stop
    outcome: failed
    text: Not yet.
