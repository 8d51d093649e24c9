"""What a caller wants of a trip. It is all drawn at the start, so no policy can change it."""

import numpy as np

from dialgym.arrays import Array
from dialgym.compiled import Record, inlined
from dialgym.domain.trips import MAX_PARTS, MAX_SUBJECTS
from dialgym.domain.vocabulary import ANY_VALUE, NO_VALUE
from dialgym.simulation.chance import sample, uniform
from dialgym.simulation.mind import MAX_QUESTIONS, MIND, note_question
from dialgym.simulation.restaurants import draw_search
from dialgym.simulation.task import FAILED, UNWANTED
from dialgym.simulation.trip_network import BOOKS, MOST_WANTED, REFERS, TripUser
from dialgym.simulation.user import draw_wishes, meet_caller
from dialgym.simulation.variables import Questions
from dialgym.tracking.catalogue import NO_VENUE, next_match
from dialgym.tracking.trip_catalogue import (
    TripCatalogue,
    is_booking,
    remember,
    table_of,
    value_meaning,
    within,
)

# The fields of `MIND` are about the topic at hand.
TRIP_MIND = np.dtype(
    [
        *((name, MIND[name]) for name in MIND.names or ()),
        ("topic", "i8"),
        ("stage", "i4"),  # How many parts are behind them.
        ("part_count", "i4"),
        ("order", "i1", MAX_PARTS),  # The parts that they want.
        # These four are by part.
        ("habits", "i1", MAX_PARTS),
        ("verdicts", "i1", MAX_PARTS),
        ("plan_sizes", "i1", MAX_PARTS),
        ("plans", "i4", (MAX_PARTS, MAX_QUESTIONS)),  # What they mean to ask about its venue.
        ("chosen", "i4"),  # The venue that they have taken, and may want booked.
        ("well_chosen", "?"),
        ("well_booked", "?"),
        ("wrong_booking", "?"),  # In the system's last turn.
        ("mentioned", "i4"),  # A bit for each slot of the topic.
        ("latest", "i4", MAX_SUBJECTS),  # What "the same" would mean.
    ],
    align=True,
)


@inlined
def draw_goal(mind: Record, wishes: Array, user: TripUser, catalogue: TripCatalogue) -> None:
    """A new caller. A given goal has the order, the wishes, and the habit of booking."""
    goal = meet_caller(mind, user.speech)
    given = mind.goal_given
    if not given:
        _draw_order(mind, user)
        for slot in range(len(wishes)):
            wishes[slot].value = ANY_VALUE
    for part in range(MAX_PARTS):
        mind.verdicts[part] = UNWANTED
    _forget_wishes(mind)
    first_row = (min(mind.part_count, MOST_WANTED) - 1) * user.popularity.shape[1]
    for stage in range(mind.part_count):
        part = mind.order[stage]
        habits = sample(mind, user.habits, first_row + part)
        habits = habits & ~BOOKS | mind.habits[part] & BOOKS if given else habits
        mind.habits[part], mind.verdicts[part] = habits, FAILED
        if stage:  # The traits in this draw go unused.
            goal = user.speech.goal_outcomes[sample(mind, user.speech.goal, 0)]
        for topic in range(2 * part, 2 * part + (2 if habits & BOOKS else 1)):
            mind.goal_given = given
            _draw_topic(mind, wishes, goal, catalogue, topic)
    _forget_wishes(mind)
    mind.stage = 0
    turn_to(mind, 2 * mind.order[0])


@inlined
def _draw_order(mind: Record, user: TripUser) -> None:
    count = sample(mind, user.part_counts, 0) + 1
    popularity, taken = user.popularity[count - 1], 0
    mind.part_count = 0
    for _ in range(count):
        chosen, total = -1, 0.0
        for part in range(len(popularity)):  # One pass draws among the parts that are left.
            weight = popularity[part] * (not taken >> part & 1)
            total += weight
            chosen = part if uniform(mind) * total < weight else chosen
        if chosen >= 0:
            mind.order[mind.part_count], taken = chosen, taken | 1 << chosen
            mind.part_count += 1


@inlined
def _draw_topic(
    mind: Record, wishes: Array, goal: Record, catalogue: TripCatalogue, topic: int
) -> None:
    own, table, part = wishes[within(catalogue, topic)], table_of(catalogue, topic), topic >> 1
    refers = mind.habits[part] & REFERS and not mind.goal_given
    if is_booking(topic):
        draw_wishes(mind, own, goal, table)
    else:
        draw_search(mind, own, goal, table)
        mind.plan_sizes[part] = mind.question_count
        for k in range(mind.question_count):
            mind.plans[part, k] = mind.questions[k]
    # They wish for the same as before, wherever some venue allows it.
    for number in range(len(own) if refers else 0):
        slot, drawn = catalogue.numbers[topic, number], own[number].value
        same = value_meaning(catalogue, slot, mind.latest[catalogue.slots[slot].subject])
        if same != NO_VALUE and not own[number].tentative:
            own[number].value = same
            own[number].value = drawn if next_match(table, own["value"], 0) == NO_VENUE else same
    remember(catalogue, topic, own["value"], mind.latest[:])


@inlined
def _forget_wishes(mind: Record) -> None:
    for subject in range(MAX_SUBJECTS):
        mind.latest[subject] = 0


@inlined
def turn_to(mind: Record, topic: int) -> None:
    """Take up a topic, with fresh patience."""
    mind.topic, mind.venue = topic, NO_VALUE
    mind.question_count = mind.planned_questions = mind.annoyance = mind.mentioned = 0
    mind.content = mind.well_booked = False
    for k in range(0 if is_booking(topic) else mind.plan_sizes[topic >> 1]):
        note_question(mind, mind.plans[topic >> 1, k], Questions.UNASKED)
