format: 1
name: arithmetic
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: builtin:arithmetic
  eval: builtin:arithmetic
rewards:
  - type: math
