# A Kuka arm grasps one of five objects, from a camera's picture
base: _pixels
env: KukaDiverseObjectGrasping-v0
max_length: 8
steps: 12000
num_agents: 4
rollout_length: 64
# The only reward comes with the grasp, at an episode's last step.
time_limit: terminal
normalize_reward: none
discount: 0.99
minibatch_size: 64
update_epochs: 6
eval_episodes: 10
eval_share: 0.01
