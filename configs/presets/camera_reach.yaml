# A hand reaches a target that only its camera shows
base: _pixels
env: CameraReachEnv-v0
max_length: 25
steps: 1e5
num_agents: 16
rollout_length: 50
discount: 0.9
gae_lambda: 0.8
minibatch_size: 100
update_epochs: 4
learning_rate: 1e-3
eval_episodes: 20
