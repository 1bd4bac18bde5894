# How a biped learns to follow a joystick. It has to learn to balance first.
base: _legged
steps: 6e6
learning_rate: 7e-4
fall_cost: 80  # A step earns about 3.5.
fall_cost_from: 0.15  # An earlier cost would make it timid, since it falls often as it learns.
init_logstd: -1.5
env_args:
  corner_practice: 0.1
  push_growth: 2
  extra_friction: 0.005
