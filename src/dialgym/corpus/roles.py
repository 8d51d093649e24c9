"""Layouts that differ only in their slots. What is stated by role serves all of them."""

from dialgym.corpus.layout import Layout, Role
from dialgym.errors import DialgymError, a_few
from dialgym.tables.cells import name_key

#: The one feature of no slot whose meaning depends on the number of slots: it is a share of them.
SLOTS_FILLED = "slots filled"


def role_names(roles: tuple[Role, ...], of_slots: bool) -> list[str]:
    """In alphabetical order, the roles that slots have, or else those that belong to no slot."""
    return sorted({role for slot, role in roles if (slot is not None) == of_slots})


def differ_in_slots(made: Layout, used: Layout) -> bool:
    """Whether both have features of slots, and the slots differ in more than their spelling."""
    mine, theirs = ([*map(name_key, layout.slots)] for layout in (made, used))
    return mine != theirs and all(role_names(each.feature_roles, True) for each in (made, used))


def check_same_roles(made: Layout, used: Layout, what: str) -> None:
    """Refuse a layout that has other roles than the one that something was made for."""
    for noun, mine, theirs in (
        ("actions", made.action_roles, used.action_roles),
        ("features", made.feature_roles, used.feature_roles),
    ):
        known, found = ({(slot is None, role) for slot, role in each} for each in (mine, theirs))
        for odd, words in (found - known, "does not know"), (known - found, "also needs"):
            if odd:
                names = a_few(sorted(repr(role) for _, role in odd))
                raise DialgymError(
                    f"{what} carries over to other slots, but not to another task: "
                    f"it {words} the {noun} {names}"
                )
