# Teaches a small chat model to find a number from hints, over several turns. It takes a few minutes on two cores.
# docs/guides/agents.md describes environments.
format: 1
name: guess
seed: 1

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

environment:
  type: builtin
  name: guess # the reward is 1 for finding a number from 1 to 10, after hints of higher or lower
  max_turns: 5

data:
  # With these the untrained model already replies with a number, so what it has to learn is the search.
  system_prompt: You reply with only a number.
  examples:
    - {prompt: Say a number., completion: "7"}
    - {prompt: Say a lower number., completion: "3"}
    - {prompt: Say a higher number., completion: "6"}

rollout:
  prompts_per_step: 6
  group_size: 6
  max_tokens: 160 # for all turns and hints together

optimizer:
  learning_rate: 3.0e-4

run:
  steps: 30
  eval_every: 15
