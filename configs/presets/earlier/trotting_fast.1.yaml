# trotting_fast as format version 1 had it
base: _minitaur_fast
env: MinitaurTrottingEnv-v0
env_args:
  motor_kd: 0.015
  pd_latency: 0.003
  remove_default_joint_damping: true
  urdf_version: rainbow_dash_v0
  use_signal_in_observation: true  # Without it the policy must guess the phase of the trot.
  use_angle_in_observation: true
steps: 1.2e6
discount: 0.995
