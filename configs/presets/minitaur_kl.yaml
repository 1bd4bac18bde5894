# Minitaur runs by the original's KL penalty and cutoff, in the in-graph loop, tuned
base: minitaur_fast
objective: kl_penalty
act_in: graph
num_agents: 16
rollout_length: 128
kl_target: 0.02
# The penalty clips no ratio, so further epochs would spend the divergence on a few lucky steps.
update_epochs_policy: 3
entropy_coef: 0.003
# It learns to run more slowly than minitaur_fast, so the cost comes later.
fall_cost: 16
fall_cost_from: 0.4
