# Minitaur trots, tuned for speed
base: _minitaur_fast
env: MinitaurTrottingEnv-v0
env_args:
  motor_kd: 0.015
  pd_latency: 0.003
  remove_default_joint_damping: true
  urdf_version: rainbow_dash_v0
  use_signal_in_observation: true  # Without it the policy must guess the phase of the trot.
  use_angle_in_observation: true
  # Trained from one start alone, it often falls within a second of any other.
  vary_start: true
steps: 7e5
mirror: true
minibatch_size: 512
# With a shorter horizon it learns to rush and fall.
discount: 0.995
