# Runs the tests.
agent:
  name: tester
  stage: 7
  persona: |
    You test the café's till.
    注文 are orders.
