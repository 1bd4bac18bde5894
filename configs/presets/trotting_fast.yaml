# Minitaur trots, tuned for speed
base: _minitaur_fast
env: MinitaurTrottingEnv-v0
env_args:
  motor_kd: 0.015
  pd_latency: 0.003
  remove_default_joint_damping: true
  urdf_version: rainbow_dash_v0
  use_signal_in_observation: true  # Without it the policy must guess the phase of the trot.
steps: 7e5
discount: 0.99
gae_lambda: 0.95
learning_rate: 7e-4
