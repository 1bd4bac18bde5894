# Pendulum from 10,000 real steps, by training in a learned simulator
base: _simulated
env: Pendulum-v1
max_length: 200
steps: 1e4
num_agents: 4
rollout_length: 250
policy_layers: [64, 64]
value_layers: [64, 64]
discount: 0.97
learning_rate: 1e-3
simulator_layers: [64, 64]
simulator_fit_steps: 500
simulator_agents: 128
simulator_horizon: 32
simulator_updates: 20
