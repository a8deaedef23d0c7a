format: 1
code: INSERTS
name: Inserts
parameters:
- name: fails
  type: boolean
  default: true
steps:
- id: add
  type: sql_execute
  connection: sample_suppliers
  sql: insert into sent values (1)
- id: check
  type: if
  condition: params.fails
  then:
  - id: end
    type: stop
    outcome: failed
    text: Not yet.
