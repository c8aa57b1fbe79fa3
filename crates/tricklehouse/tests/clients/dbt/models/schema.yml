sources:
  - name: sales
    tables:
      - name: orders

models:
  - name: store_totals
    description: What each store took
    columns:
      - name: name
        description: The store's name
        data_tests: [unique, not_null]
      - name: store
        data_tests:
          - accepted_values:
              arguments: { values: [1, 2] }
          - relationships:
              arguments: { to: ref('stores'), field: id }
