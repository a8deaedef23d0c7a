format: 1
code: UPLOADED
name: Uploaded
parameters:
- name: orders
  type: file
steps:
- id: rows
  type: read_files
  content: '{{ params.orders }}'
