code: shop
name: shop
type: http
max_runs: null
base_url: http://127.0.0.1:56967
auth:
  token_url: http://127.0.0.1:56967/token
  kind: oauth2_refresh
  client_id: id
  scope: ''
test_path: ''
calls_per_minute: null
idempotency_header: ''
longest_wait: 300
largest_reply: 50
certificate: ''
client_certificate: ''
granted_to:
  roles: []
  users: []
runtimes:
  live:
    max_runs: null
    base_url: https://shop.example.com
    auth:
      kind: bearer
    test_path: ''
    calls_per_minute: null
    idempotency_header: ''
    longest_wait: 300
    largest_reply: 50
    certificate: ''
    client_certificate: ''
