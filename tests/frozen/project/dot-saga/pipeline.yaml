rounds: 1
stages:
  - id: 5
  - id: 6
  - id: 7
