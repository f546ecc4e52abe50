agent:
  name: taster
  persona: You taste every dish.
  stage: 7
