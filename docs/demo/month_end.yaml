# The month-end close. It runs on each of the last days, so that Today has a chain in mid-flight and history to forecast by.
# `due` and `deadline` are minutes from the hour at which the demo is made, and a run `takes` about that many.
- due: -150
  takes: 35
  file:
    code: LOAD_AP
    name: Load payables
    steps:
      - {id: invoices, name: Read the invoices, type: sql_query, connection: erp, sql: "select number, amount from invoices where ledger = 'AP'"}
      - {id: file, name: Write the file, type: write_file, from: invoices, connection: outbox, path: "close/ap-{{ run.business_date }}-{{ run.id }}.csv"}

- due: -135
  takes: 55
  file:
    code: LOAD_AR
    name: Load receivables
    steps:
      - {id: invoices, name: Read the invoices, type: sql_query, connection: erp, sql: "select number, amount from invoices where ledger = 'AR'"}
      - {id: file, name: Write the file, type: write_file, from: invoices, connection: outbox, path: "close/ar-{{ run.business_date }}-{{ run.id }}.csv"}

- due: -120
  takes: 25
  deadline: 0
  wait_for: [{integration: LOAD_AP}]
  file:
    code: ACCRUALS
    name: Book accruals
    steps:
      - {id: owed, name: Total what is owed, type: sql_query, connection: erp, sql: "select sum(amount) as amount from invoices where ledger = 'AP'"}
      - {id: say, name: Say so, type: message, text: "Accrued the payables of {{ run.business_date }}."}

- due: -60
  takes: 20
  wait_for:
    - {integration: LOAD_AR}
    - {connection: statements, pattern: "statement-{{ run.business_date }}.csv"}
  file:
    code: BANK_MATCH
    name: Match the bank statement
    steps:
      - {id: lines, name: Read the statement, type: read_files, connection: statements, pattern: "statement-{{ run.business_date }}.csv", if_none: fail}
      - {id: file, name: Write the file, type: write_file, from: lines, connection: outbox, path: "close/paid-{{ run.business_date }}-{{ run.id }}.csv"}

- due: -30
  takes: 40
  deadline: 180
  wait_for: [{integration: ACCRUALS}, {integration: BANK_MATCH}]
  file:
    code: POST_LEDGER
    name: Post the ledger
    description: Starts once the loads have succeeded and the bank's statement has been matched.
    steps:
      - {id: totals, name: Total each ledger, type: sql_query, connection: erp, sql: "select ledger, sum(amount) as amount from invoices group by ledger"}
      - {id: file, name: Write the journal, type: write_file, from: totals, connection: outbox, path: "close/journal-{{ run.business_date }}-{{ run.id }}.csv"}

- due: 90
  takes: 30
  deadline: 240
  wait_for: [{integration: POST_LEDGER}]
  file:
    code: CLOSE_PACK
    name: Management pack
    steps:
      - {id: say, name: Say so, type: message, text: "The pack for {{ run.business_date }} is ready."}
