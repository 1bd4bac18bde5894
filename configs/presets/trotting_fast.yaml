# Minitaur trots, set for speed
base: _fast
env: MinitaurTrottingEnv-v0
steps: 3e6
num_agents: 16
rollout_length: 256
env_args:
  motor_kd: 0.015
  pd_latency: 0.003
  remove_default_joint_damping: true
  urdf_version: rainbow_dash_v0
