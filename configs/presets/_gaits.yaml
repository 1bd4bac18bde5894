# The skill `gaits`. {times: X} multiplies the value in the robot's config.
steps: 2e6
discount: 0.98
env_args:
  gaits: [trot, walk, pace, bound]
  max_command: {times: [0.75, 0.7, 1]}  # The slowest stride cannot be long enough for more.
  stiffness: {times: 1.35}  # Softer legs drag their feet.
  substeps: {times: 1.5}
  step_height: {times: 1.1}
  lead_seconds: 0.015
  sweep_lead: 0.12
  reward_weights:
    alive: 0.5
    shortfall: -0.5
    footfall: 0
    timing: 1.5
    height: -40
    bounce: -0.5
    wobble: -0.015
    tilt: -3
