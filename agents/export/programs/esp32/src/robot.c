/* A step in each period, from the IMU through the controller to the servos; and the orders. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "robot.h"

/* Microseconds. */
static const int64_t PERIOD = (int64_t)(CONTROLLER_PERIOD * 1e6 + 0.5);
static const int64_t STICK_LASTS = 500000, TRIAL_LASTS = 1500000;
/* A late step counts for the periods that it took, and ten punctual ones make up for one period. */
static const float MOST_LATENESS = 5;

static enum { OFF, CALIBRATING, RUNNING } mode;
static calibration known;
static bool is_saved;
static controller_state memory;
static controller_input in;
static int status, trial_joint, cut_joint = NONE;
static long late_steps;
static float stick[3], lateness;
static int64_t due, last_step, longest_step, stick_ends, trial_ends;
static const char *stopped_by;

/* What keeps the robot from running. */
static const char *problem(void)
{
    if (imu_problem())
        return imu_problem();
    if (lateness > MOST_LATENESS)
        return "The steps take longer than their period. The network may be too large.";
    if (servos_problem(&known))
        return servos_problem(&known);
    if (!imu_has_axes(&known))
        return "Calibrate: the IMU's axes are not known.";
    return is_saved ? NULL : "Save the calibration.";
}

/* The controller itself forgives a glitch of the IMU. */
static void stop_on_fault(void)
{
    if (status >= 0 && lateness <= MOST_LATENESS && !servos_problem(&known))
        return;
    stopped_by = status == CONTROLLER_TILTED ? "The robot has tipped over." : problem();
    if (!stopped_by)
        stopped_by = "The controller does not believe its inputs.";
    mode = OFF;
}

static void step(int64_t now)
{
    static const float trial_moves[SERVOS] = TRIAL_MOVES;
    const bool is_steered = now < stick_ends;
    controller_output out;
    float angles[SERVOS];
    bool is_on[SERVOS];

    imu_step((float)(now - last_step) / 1e6f, mode != RUNNING);
    imu_read(&known, in.gyro, in.gravity);
    in.mode = is_steered ? CONTROLLER_WALK : CONTROLLER_STAND;
    if (mode != RUNNING)
        in.mode = CONTROLLER_PASSIVE;
    for (int i = 0; i < 3; ++i)
        in.command[i] = is_steered ? stick[i] * controller_max_command[i] : 0;
    const bool was_passive = status == CONTROLLER_PASSIVE;
    status = controller_step(&memory, &in, &out);
#if CONTROLLER_TRICKS
    in.trick = 0; /* So that the same one can be asked for again. */
#endif
    if (mode == RUNNING || !was_passive)
        log_add(now, status, &in, &out);
    if (mode == RUNNING)
        stop_on_fault();

    for (int i = 0; i < SERVOS; ++i) {
        const bool is_driven = mode == RUNNING && i < CONTROLLER_JOINTS;
        angles[i] = is_driven ? out.targets[i] : known.pose[i];
        is_on[i] = is_driven ? out.stiffness[i] > 0 : mode != OFF;
    }
    if (mode == CALIBRATING && now < trial_ends)
        angles[trial_joint] += trial_moves[trial_joint];
    const int cut = servos_drive(&known, angles, is_on);
    cut_joint = cut == NONE ? cut_joint : cut;
}

void robot_start(void)
{
    servos_restore(&known);
    is_saved = true;
    controller_reset(&memory);
    due = last_step = board_microseconds();
}

void robot_poll(void)
{
    const int64_t now = board_microseconds();
    if (now < due)
        return;
    step(now);
    last_step = now;
    const int64_t end = board_microseconds(), taken = end - due;
    longest_step = taken > longest_step ? taken : longest_step;
    late_steps += taken > PERIOD;
    lateness += taken > PERIOD ? (float)taken / (float)PERIOD : -0.1f;
    lateness = fminf(fmaxf(lateness, 0), 2 * MOST_LATENESS);
    due = taken > PERIOD ? end : due + PERIOD; /* Catching up would hurry the gait. */
}

bool robot_is_running(void)
{
    return mode == RUNNING;
}

static const char *calibrate(const char *order)
{
    const char *refusal;
    servo wanted;
    int joint;
    if (sscanf(order, "try,%4d", &joint) == 1 && joint >= 0 && joint < SERVOS) {
        trial_joint = joint;
        trial_ends = board_microseconds() + TRIAL_LASTS;
        return NULL;
    }
    if (strcmp(order, "save") == 0) {
        is_saved = board_save(&known);
        return is_saved ? NULL : "The board could not save the calibration.";
    }
    if (strcmp(order, "level") == 0)
        refusal = imu_take_level(&known);
    else if (strcmp(order, "nose_down") == 0)
        refusal = imu_take_nose_down(&known);
    else if (sscanf(order, "servo,%4d,%4d,%f,%f,%4d,%f", &joint, &wanted.channel, &wanted.centre,
                    &wanted.per_radian, &wanted.partner, &wanted.share) == 6 &&
             joint >= 0 && joint < SERVOS)
        refusal = servos_change(&known, joint, wanted);
    else
        refusal = "The board does not understand that.";
    is_saved = is_saved && refusal;
    return refusal;
}

static const char *perform(int trick)
{
    if (trick < 1 || trick > CONTROLLER_TRICKS)
        return "There is no such trick.";
    if (mode != RUNNING || (status != CONTROLLER_STAND && status != CONTROLLER_WALK))
        return "A trick begins only while the robot stands or walks.";
#if CONTROLLER_TRICKS
    in.trick = trick;
#endif
    return NULL;
}

/* Returns why not, or NULL. */
static const char *obey(const char *order)
{
    float given[3];
    int trick;
    if (sscanf(order, "trick,%4d", &trick) == 1)
        return perform(trick);
    if (strcmp(order, "state") == 0)
        return NULL;
    if (sscanf(order, "stick,%f,%f,%f", &given[0], &given[1], &given[2]) == 3) {
        if (!(fabsf(given[0]) <= 1 && fabsf(given[1]) <= 1 && fabsf(given[2]) <= 1))
            return "A stick goes from -1 to 1.";
        memcpy(stick, given, sizeof stick);
        stick_ends = board_microseconds() + STICK_LASTS;
    } else if (strcmp(order, "off") == 0) {
        mode = OFF;
    } else if (strcmp(order, "stand") == 0) {
        if (mode == RUNNING || problem())
            return problem();
        mode = RUNNING;
        stopped_by = NULL;
        cut_joint = NONE;
        stick_ends = longest_step = late_steps = 0;
    } else if (mode == RUNNING) {
        return "Press Off first.";
    } else if (strcmp(order, "hold") == 0) {
        mode = CALIBRATING;
        cut_joint = NONE;
    } else {
        return calibrate(order);
    }
    return NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int print_vector(char *reply, const char *name, const float values[3])
{
    if (isnan(values[0]))
        return 0;
    return sprintf(reply, ",\"%s\":[%.3f,%.3f,%.3f]", name, (double)values[0], (double)values[1],
                   (double)values[2]);
}

static int print_servos(char *reply)
{
    static const int pins[] = SERVO_PINS;
    char *end = reply + sprintf(reply, ",\"pins\":");
    for (size_t i = 0; i < sizeof pins / sizeof *pins; ++i)
        end += sprintf(end, "%c%d", i ? ',' : '[', pins[i]);
    end += sprintf(end, "],\"servos\":");
    for (int i = 0; i < SERVOS; ++i) {
        const servo *own = &known.servos[i];
        end += sprintf(end, "%c[%d,%g,%g,%d,%g]", i ? ',' : '[', own->channel, (double)own->centre,
                       (double)own->per_radian, own->partner, (double)own->share);
    }
    return (int)(end + sprintf(end, "]") - reply);
}

void robot_order(const char *order, char reply[REPLY_SIZE])
{
    const char *refusal = obey(order);
    reply += sprintf(reply,
                     "{\"refusal\":\"%s\",\"problem\":\"%s\",\"stopped_by\":\"%s\",\"mode\":%d,"
                     "\"status\":%d,\"cut\":%d,\"late\":%ld,\"longest_ms\":%.1f,\"saved\":%d",
                     or_empty(refusal), or_empty(problem()), or_empty(stopped_by), (int)mode,
                     status, cut_joint, late_steps, (double)longest_step / 1000, is_saved);
    reply += print_vector(reply, "gyro", in.gyro);
    reply += print_vector(reply, "gravity", in.gravity);
    if (mode != RUNNING) /* Printing them would hold up a step. */
        reply += print_servos(reply);
    sprintf(reply, "}");
}
