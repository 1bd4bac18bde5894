# The skill `gaits`. {times: X} multiplies the value in the robot's config.
steps: 3e6
learning_rate: 2.5e-4
discount: 0.985
env_args:
  gaits: [trot, walk, pace, bound]
  frequency_range: [0.8, 1.15]
  height_range: [-0.15, 0]  # Any higher, a loaded robot tips over as it brakes.
  push_practice: 2
  # The slowest stride cannot be long enough for more, and a pace topples if it goes sideways faster.
  max_command: {times: [0.75, 0.5, 1]}
  stiffness: {times: 1.35}  # Softer legs drag their feet.
  substeps: {times: 1.5}
  step_height: {times: 1.1}
  lead_seconds: 0.015
  sweep_lead: 0.12
  reward_weights:
    alive: 1
    shortfall: -0.5
    footfall: 0
    timing: 1.5
    height: -40
    bounce: -0.5
    wobble: -0.015
    tilt: -3
