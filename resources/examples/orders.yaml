# Teaches Granite to answer with two dependent tool calls. It takes a few minutes on two cores.
# docs/guides/agents.md describes environments.
format: 1
name: orders
seed: 1

model:
  name: ibm-granite/granite-4.0-350m # a 700 MB download, the first time

environment:
  type: python
  file: orders.py
  factory: Shop # it makes up each question, so there is no dataset
  max_turns: 4

data:
  max_eval_rows: 32

rollout:
  prompts_per_step: 3
  group_size: 6
  max_tokens: 256 # for all turns and results together

rewards:
  - {type: python, file: orders.py, function: names_the_city}

optimizer:
  learning_rate: 5.0e-5 # at 3.0e-4, this model soon forgets how to write a call

run:
  steps: 6
