# The skill `getup`.
env: GettingUpEnv-v0
steps: 1.6e6
train_length: 175  # Standing on teaches little.
eval_episodes: 4
learning_rate: 2e-4  # Correlated noise makes each update move the policy further.
# With less noise, a robot on its back may never find out how to roll over.
init_logstd: -0.35
noise_correlation: 0.9
discount: 0.99
env_args:
  self_collision: true
  start_roll: [-180, 180]
  terrains: [flat]
  push_speed: 0
  action_scale: 0.7
  damping: {times: 1.5}  # It holds the joints' speeds down.
  substeps: {times: 1.5}
  reward_weights:
    alive: 2  # A reward is never below zero, and the costs must count on the back too.
    upright: 2
    risen: 1
    posed: 2
    planted: 0.5
    pitch: -2.5
    thrash: -0.0006
    wobble: -0.005
    action_size: -0.04
    action_change: -0.03
    effort: -0.15
    # These are for walking.
    velocity: 0
    turning: 0
    footfall: 0
    clearance: 0
    slip: 0
    bounce: 0
    tilt: 0
    height: 0
    fidget: 0
    collision: 0
