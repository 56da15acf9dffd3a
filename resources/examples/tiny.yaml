format: 1
name: tiny
model:
  name: builtin:tiny
data:
  train: builtin:copy
  eval: builtin:copy
rewards:
  - type: math
