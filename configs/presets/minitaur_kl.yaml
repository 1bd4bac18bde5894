# Minitaur runs by the original's KL penalty and cutoff, in the in-graph loop, tuned
base: minitaur_fast
objective: kl_penalty
act_in: graph
num_agents: 16
rollout_length: 128
kl_target: 0.03
# Under the penalty the noise shrinks sooner, and an early cost teaches the robot only to creep.
entropy_coef: 0.003
fall_cost: 6
fall_cost_from: 0.45
