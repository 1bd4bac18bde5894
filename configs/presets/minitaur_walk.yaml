# PyBullet's Minitaur follows forward and turning commands
# The legs are what minitaur-robot finds in this file. The motors' limits are those of
# envs/minitaur/motor.py. They have no gears, so their rotors and losses are assumed to be small.
# A trot turns only by skidding the feet, for which these motors are too weak. So it bounds, low and
# with its feet drawn in, and steers with whichever pair is down.
# It does not practise hard pushes or cheap sensors' faults, since its loops make steps too dear.
base: [_legged, _gentle]
steps: 1.2e6
# Left joints mirror right ones with the signs [-1, -1] and, behind, [-1, -1].
env_args:
  urdf: pybullet_data/quadruped/minitaur_rainbow_dash.urdf
  forward: [1, 0, 0]  # In the axes of the file's root link. Change them with --forward and --up.
  up: [0, 0, 1]
  joints:  # From the hip to the foot.
    front_left: [motor_front_leftL_joint, motor_front_leftR_joint]
    front_right: [motor_front_rightR_joint, motor_front_rightL_joint]
    hind_left: [motor_back_leftL_joint, motor_back_leftR_joint]
    hind_right: [motor_back_rightR_joint, motor_back_rightL_joint]
  pose:  # The standing angles, in radians.
    front_left: [-0.79, -1.55]
    front_right: [0.79, 1.55]
    hind_left: [-1.73, -0.83]
    hind_right: [1.73, 0.83]
  passive:  # Joints without motors, which the loops move, with their standing angles.
    knee_front_leftL_joint: 2.36
    knee_front_leftR_joint: 2.36
    knee_front_rightR_joint: -2.36
    knee_front_rightL_joint: -2.36
    knee_back_leftL_joint: 2.36
    knee_back_leftR_joint: 2.36
    knee_back_rightR_joint: -2.36
    knee_back_rightL_joint: -2.36
  loops:  # Each joins a point of one link to a point of another, in metres.
    loop_1: [lower_leg_front_rightR_link, [0, 0, 0.216], lower_leg_front_rightL_link, [0, 0.009, 0.216]]
    loop_2: [lower_leg_back_rightR_link, [0, 0, 0.216], lower_leg_back_rightL_link, [0, 0.009, 0.216]]
    loop_3: [lower_leg_front_leftL_link, [0, 0, 0.216], lower_leg_front_leftR_link, [0, 0.009, 0.216]]
    loop_4: [lower_leg_back_leftL_link, [0, 0, 0.216], lower_leg_back_leftR_link, [0, 0.009, 0.216]]
  stiffness: [16]  # N·m/rad, from the hip to the foot.
  damping: [0.16]  # N·m·s/rad.
  torque_limit: [3.5]  # N·m.
  speed_limit: [168]  # rad/s. The torque fades to zero toward it. The gait and commands depend on it.
  rotor_inertia: [0.0001]  # kg·m², as the joint feels it.
  joint_friction: [0.02]  # N·m.
  joint_damping: [0.005]  # N·m·s/rad.
  substeps: 4  # Physics steps for each action. Stiffer motors need more.
  leg_length: 0.341  # m. Rewards and terrains are scaled by it.
  gait: bound
  action_scale: 0.4
  sweep_lead: 0.18
  step_height: 0.035  # m.
  step_frequency: 5.6  # Strides a second.
  load_shift: 1.1  # How hard a leg pushes while others swing. Lower it if the robot bounces.
  turn_stride: 3.6  # Multiplies the difference between the two sides' strides in a turn.
  max_command: [0.8, 0, 1]  # Forward and sideways in m/s, and turning in rad/s.
  push_speed: 0.462  # m/s.
  payload: [0, 1.9]  # kg on the trunk, drawn for each episode.
  reward_weights:
    turning: 1.5
    shortfall: -0.4
    wobble: -0.01
    tilt: -2
