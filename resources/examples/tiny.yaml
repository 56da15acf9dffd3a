# A small random model learns to repeat the last digit of its prompt, in seconds and with no download.
format: 1
name: tiny

model:
  name: builtin:tiny
lora:
  rank: 0 # train every weight

data:
  train: builtin:copy # "qz 7", whose answer is 7
  eval: builtin:copy

rollout:
  prompts_per_step: 16
  group_size: 32
  max_tokens: 1

rewards:
  - type: exact

optimizer:
  learning_rate: 3.0e-3

run:
  steps: 100
  eval_every: 10
  checkpoint_every: 50
