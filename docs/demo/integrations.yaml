# Each entry is an integration's file, with its labels and its schedule.
- labels: [Sales]
  schedule:
    name: Hourly
    time_zone: Europe/London
    rules: [{kind: calendar, every: hour, minute: 5}]
    retries: 2
  file:
    code: ORDERS
    name: Orders to the data warehouse
    description: Copies each new or amended order, so that the sales reports are never more than an hour behind.
    parameters:
      - {name: lastRunTime, type: datetime, description: Orders changed since then are read.}
    steps:
      - id: orders
        name: Read recent orders
        type: sql_query
        connection: erp
        sql: select id, customer, amount, updated_at from orders where updated_at >= :since order by id
        bind: {since: "{{ params.lastRunTime - minutes(5) }}"}
      - {id: changed, name: Keep the new and changed, type: only_changed, from: orders, key: [id]}
      - {id: load, name: Load the warehouse, type: sql_write, connection: warehouse, from: changed, table: orders, key: [id]}
      - {id: remember, name: Remember the time, type: assign, parameter: lastRunTime, value: "{{ run.started_at }}"}

- labels: [Purchasing]
  schedule:
    name: Before the buyers start
    time_zone: Europe/London
    rules: [{kind: simple, days: {every: 1}, at: ["06:30"]}]
  file:
    code: PRICE_LISTS
    name: Supplier price lists to the ERP
    description: Reads the price lists that suppliers leave in the inbox. A line with no usable price is set aside.
    steps:
      - {id: lists, name: Read the price lists, type: read_files, connection: inbox, pattern: "prices-*.csv", after: archive}
      - id: prices
        name: Check the prices
        type: map
        from: lists
        fields: {sku: "{{ row.SKU | upper }}", price: "{{ row.Price | number }}"}
        on_error: set_aside
      - {id: load, name: Update the ERP, type: sql_write, connection: erp, from: prices, table: prices, key: [sku]}

- labels: [Finance]
  schedule:
    name: Each banking day
    time_zone: Europe/London
    rules: [{kind: ical, expression: "FREQ=DAILY;BYHOUR=17;BYMINUTE=30"}]
    calendar: london
    on_closed_day: skip
  file:
    code: TAKINGS
    name: Daily takings to the ledger
    steps:
      - id: orders
        name: Read the day's orders
        type: sql_query
        connection: erp
        sql: select customer, amount from orders where updated_at >= :since and updated_at < :until
        bind: {since: "{{ run.previous_success_time }}", until: "{{ run.event_time }}"}
      - {id: totals, name: Total by customer, type: summarize, from: orders, by: [customer], totals: {orders: count, amount: sum(amount)}}
      - id: postings
        name: Find the accounts
        type: map
        from: totals
        fields:
          account: '{{ row.customer | lookup("ledger_accounts", "Account") }}'
          customer: "{{ row.customer }}"
          orders: "{{ row.orders }}"
          amount: "{{ row.amount }}"
      - id: any
        name: Were there any?
        type: if
        condition: "{{ totals.count > 0 }}"
        then: [{id: file, name: Write the postings, type: write_file, from: postings, connection: outbox, path: "ledger/takings-{{ run.id }}.xlsx"}]
        else: [{id: quiet, name: Say so, type: message, text: There were no orders.}]

- labels: [Finance, Payroll]
  schedule:
    name: Month end
    time_zone: Europe/London
    rules: [{kind: simple, days: {business: [-3]}, at: ["09:00"]}]
    calendar: london
    missed: all
  file:
    code: PAYROLL
    name: Payroll hours to the bureau
    steps:
      - {id: hours, name: Read the timesheets, type: sql_query, connection: erp, sql: "select staff_number, hours from timesheets"}
      - {id: file, name: Write the file, type: write_file, from: hours, connection: outbox, path: "payroll/hours-{{ run.id }}.csv"}

- labels: [Logistics]
  schedule:
    name: Four times a day
    time_zone: Europe/Berlin
    rules: [{kind: cron, expression: "20 */6 * * *"}]
  file:
    code: STOCK
    name: Stock levels to the web shop
    steps:
      - {id: stock, name: Read the stock, type: sql_query, connection: erp, sql: "select sku, on_hand from stock"}
      - {id: available, name: Keep what is in stock, type: filter, from: stock, where: "{{ row.on_hand > 0 }}"}
      - {id: load, name: Update the shop, type: sql_write, connection: shop, from: available, table: stock, key: [sku]}

- labels: [Logistics]
  schedule:
    time_zone: Europe/Berlin
    rules: [{kind: simple, days: {every: 1}, at: ["07:45"]}]
  file:
    code: REORDER
    name: Items to reorder
    parameters:
      - {name: threshold, type: number, default: "25", description: Items with fewer on hand are listed.}
    steps:
      - id: low
        name: Find what is low
        type: sql_query
        connection: erp
        sql: select sku, on_hand from stock where on_hand < :threshold
        bind: {threshold: "{{ params.threshold }}"}
      - {id: file, name: Write the list, type: write_file, from: low, connection: outbox, path: "buying/reorder-{{ run.id }}.csv"}

- labels: [Sales]
  schedule:
    time_zone: America/New_York
    rules: [{kind: simple, days: {every: 1}, at: ["08:00"]}]
  file:
    code: TOP_CUSTOMERS
    name: Top customers report
    steps:
      - id: customers
        name: Count the orders
        type: sql_query
        connection: warehouse
        sql: select customer, count(*) as orders from orders group by customer
      - {id: ranked, name: Rank them, type: sort, from: customers, by: [orders desc]}
      - {id: file, name: Write the report, type: write_file, from: ranked, connection: outbox, path: "sales/top-{{ run.id }}.xlsx"}

- labels: [Finance]
  schedule:
    name: Each afternoon
    time_zone: Europe/London
    rules: [{kind: simple, days: {every: 1}, at: ["16:00"]}]
  file:
    code: EXPENSES
    name: Expense claims to the card provider
    description: Pays each claim once. A claim whose outcome is not known waits for a person.
    steps:
      - {id: claims, name: Read the claims, type: sql_query, connection: erp, sql: "select * from claims"}
      - {id: new, name: Keep the new ones, type: only_changed, from: claims, key: [number]}
      - id: refunds
        name: Work out the refunds
        type: map
        from: new
        fields:
          claim: "{{ row.number }}"
          card: '{{= "STAFF-" & [staff_number] }}'
          amount: "{{= ROUND([amount], 2) }}"
          rate: '{{ row.currency | lookup("exchange_rates", "Pounds") }}'
          needs_receipt: '{{= IF(AND([currency] = "GBP", [amount] <= 25), "No", "Yes") }}'
      - {id: pay, name: Pay each claim, type: http, connection: cards, method: POST, path: /refunds, from: refunds}

- labels: [Finance]
  file:
    code: BUDGET
    name: Budget upload to the ERP
    description: Submit Now asks for the file, and checks it before anything is loaded.
    parameters:
      - {name: budget, type: file, description: A sheet with the columns Cost centre and Budget.}
    steps:
      - {id: lines, name: Read the upload, type: read_files, content: "{{ params.budget }}"}
      - id: budgets
        name: Name the columns
        type: map
        from: lines
        fields: {cost_centre: "{{= TRIM([Cost centre]) }}", amount: "{{ row.Budget | number }}"}
      - {id: load, name: Update the ERP, type: sql_write, connection: erp, from: budgets, table: budgets, key: [cost_centre]}

- labels: [Finance]
  file:
    code: ARCHIVE
    name: Ledger files to the archive
    description: A draft, which has not been activated yet.
    steps:
      - {id: copies, name: Copy the files, type: copy_files, connection: outbox, pattern: "ledger/*.xlsx", to: inbox, folder: ledger}
