# Unitree's A1 follows a joystick on flat ground
# As written by: minitaur-robot pybullet_data/a1/a1.urdf --torque_limit=33.5 --speed_limit=21
base: _legged
# Left joints mirror right ones with the signs [-1, 1, 1] and, behind, [-1, 1, 1].
env_args:
  physics: mujoco
  urdf: pybullet_data/a1/a1.urdf
  forward: [1, 0, 0]  # In the axes of the file's root link. Change them with --forward and --up.
  up: [0, 0, 1]
  joints:  # From the hip to the foot.
    front_left: [FL_hip_joint, FL_upper_joint, FL_lower_joint]
    front_right: [FR_hip_joint, FR_upper_joint, FR_lower_joint]
    hind_left: [RL_hip_joint, RL_upper_joint, RL_lower_joint]
    hind_right: [RR_hip_joint, RR_upper_joint, RR_lower_joint]
  pose:  # The standing angles, in radians.
    front_left: [0.119, 0.599, -1.428]
    front_right: [-0.119, 0.599, -1.428]
    hind_left: [0.12, 0.858, -1.417]
    hind_right: [-0.12, 0.858, -1.417]
  stiffness: [24, 24, 24]  # N·m/rad, from the hip to the foot.
  damping: [0.53, 0.53, 0.53]  # N·m·s/rad.
  torque_limit: [33.5, 33.5, 33.5]  # N·m. This and the speed are Unitree's, and not the file's.
  speed_limit: [21, 21, 21]  # rad/s. The torque fades to zero toward it. The gait and commands depend on it.
  rotor_inertia: [0.0073, 0.0073, 0.0073]  # kg·m², as the joint feels it.
  joint_friction: [0.15, 0.15, 0.15]  # N·m.
  joint_damping: [0.078, 0.078, 0.078]  # N·m·s/rad.
  substeps: 2  # Physics steps for each action. Stiffer motors need more.
  leg_length: 0.4  # m. Rewards and terrains are scaled by it.
  step_height: 0.068  # m.
  step_frequency: 3.1  # Strides a second.
  load_shift: 1.1  # How hard a leg pushes while others swing. Lower it if the robot bounces.
  max_command: [1, 0.5, 1]  # Forward and sideways in m/s, and turning in rad/s.
  push_speed: 0.5  # m/s.
  payload: [0, 3.1]  # kg on the trunk, drawn for each episode.
  reward_weights:  # The same weights suit robots of any size. 0 turns a term off.
    velocity: 1.5
    turning: 0.8
    footfall: 0.5
    clearance: -0.4
    slip: -0.2
    bounce: -1
    wobble: -0.03
    tilt: -4
    height: -5
    effort: -0.3
    action_size: -0.03
    action_change: -0.05
    fidget: -0.5
    collision: -0.5
