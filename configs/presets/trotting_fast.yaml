# Minitaur trots, tuned for speed
base: _minitaur_fast
env: MinitaurTrottingEnv-v0
steps: 7e5
env_args:
  motor_kd: 0.015
  pd_latency: 0.003
  remove_default_joint_damping: true
  urdf_version: rainbow_dash_v0
