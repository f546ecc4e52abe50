policies:
  discussion:
    allow: &reading [Read, Grep, Glob, LSP, Bash(read-only), WebSearch, WebFetch, Agent, Task]
    rationale: Nothing changes until the person has agreed to an approach.
  discovery:
    allow: *reading
    writable: [.saga/artifacts/discovery, .saga/artifacts/context, .saga/artifacts/research]
    rationale: This stage reads and asks. It writes down what it learns, and changes no code.
  planning:
    allow: *reading
    writable: [.saga/artifacts/design, .saga/artifacts/planning, .saga/epics, .saga/stories]
    rationale: This stage designs and plans. Code is written once a person has approved the plan.
  implementation:
    allow: ["*"]
    rationale: Every tool is allowed, and gates decide what counts.
  verification:
    allow: [Read, Grep, Glob, LSP, Bash, WebSearch, WebFetch, Agent, Task]
    writable: [.saga/artifacts/delivery]
    rationale: This stage runs and checks the work. It reports what is wrong, and does not mend it.
