format: 1
code: CALLS
name: Calls
parameters: []
steps:
- id: send
  type: http
  connection: shop
  method: POST
  path: /orders
  body:
    id: '{{ 1 }}'
