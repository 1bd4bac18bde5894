# The usual clipped PPO.
objective: clipped
collect: rollouts
average_over: steps
time_limit: bootstrap
normalize_observ: when_acting
normalize_reward: return
action_squash: none
init_mean_factor: 0.01
discount: 0.99
gae_lambda: 0.95
value_target: lambda
max_grad_norm: 0.5
learning_rate: 3e-4
update_epochs: 10
eval_episodes: 10
