# Sound files to start from, which between them have every kind of step.
- name: Web
  on_error: set_aside
  parameters:
    - {name: since, type: datetime, default: "2027-01-01T00:00:00Z"}
    - {name: least, type: number, default: "2.50"}
  steps:
    - id: orders
      type: http
      connection: shop
      path: /orders
      query: {since: "{{ params.since - minutes(5) }}"}
      records: data.items
      paging: {kind: offset, size: 100, total: meta.count}
    - {id: lines, type: expand, from: orders, field: lines}
    - {id: large, type: filter, from: lines, where: "{{= [amount] >= 100 }}"}
    - id: send
      type: http
      connection: erp
      method: POST
      from: large
      parallel: 4
      path: "/orders/{{ row.id }}"
      headers: {X-Source: shop}
      body: {total: "{{ row.amount * params.least }}", tags: [a, b]}
    - id: poll
      type: repeat
      every_seconds: 30
      until: "job.first.state == 'done'"
      steps: [{id: job, type: http, connection: erp, path: /job}]
    - {id: next, type: run_integration, integration: LEDGER, parameters: {day: "{{ run.business_date }}"}}

- name: Files
  steps:
    - id: bank
      type: read_files
      connection: inbox
      pattern: "in/*.txt"
      after: archive
      format: fixed
      encoding: cp1252
      skip_first: 1
      columns: [{name: id, width: 6, fill: "0"}, {width: 2}, {name: amount, width: 10, decimals: 2}]
    - {id: rates, type: read_table, table: rates}
    - {id: joined, type: lookup, from: bank, in: rates, match: {id: Code}, if_missing: keep}
    - {id: totals, type: summarize, from: joined, by: [id], totals: {count: count, amount: sum(amount)}}
    - {id: ranked, type: sort, from: totals, by: [amount desc]}
    - id: file
      type: write_file
      from: ranked
      connection: outbox
      path: "out-{{ run.event_time | format('YYYYMMDD') }}.csv"
      delimiter: ";"
      last_line: "T{{ ranked.count | digits(6) }}"
    - {id: xml, type: write_file, from: ranked, connection: outbox, path: a.xml, root: Orders, record: Order}
    - {id: zip, type: pack, files: [file, xml], connection: outbox, path: all.zip}
    - {id: kept, type: save_file, content: "{{ zip.file }}", connection: archive, path: all.zip}
    - {id: copies, type: copy_files, connection: inbox, pattern: "*.pdf", to: outbox, folder: pdf}
    - {id: tell, type: notify, connection: mail, to: a@example.com, subject: Done, text: Hi, attach: {from: ranked, name: a.xlsx}}

- name: Databases
  steps:
    - {id: old, type: sql_query, connection: erp, sql: "select id, 'a:b' from t where id in (:ids) -- :c", bind: {ids: "{{ [1] }}"}}
    - {id: new, type: sql_query, connection: shop, sql: select * from t}
    - {id: both, type: combine, from: [old, new]}
    - {id: named, type: map, from: both, fields: {id: "{{ row.id }}", name: '{{ row.id | lookup("names", "Name") }}'}}
    - id: together
      type: transaction
      connection: erp
      steps:
        - {id: clear, type: sql_execute, connection: erp, sql: delete from u}
        - {id: load, type: sql_write, connection: erp, from: named, table: u, key: [id]}
    - id: each
      type: for_each
      from: named
      steps:
        - id: check
          type: if
          condition: row.id > 0
          then: [{id: say, type: message, text: "{{ row.name }}"}]
          else: [{id: end, type: stop, outcome: failed, text: No id.}]
