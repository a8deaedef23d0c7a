code: rates
name: Rates
columns:
- name: Code
  type: text
- name: Rate
  type: number
key:
- Code
granted_to:
  roles: []
  users: []
rows:
- {Code: '1', Rate: '1.75'}
- {Code: '2', Rate: '2'}
