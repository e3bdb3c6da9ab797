"""How often a process of our own looks for garbage. A program that uses the library keeps its own setting."""

import gc

# More objects than all the imports make, so that none of their time goes to looking.
_OBJECTS_IN_A_SHORT_LIFE = 500_000
# A batch of messages holds many objects and few cycles. At Python's own setting, looking takes 7% of a first sync.
_OBJECTS_WHILE_INDEXING = 50_000


def tune_for_a_short_life() -> None:
    gc.set_threshold(_OBJECTS_IN_A_SHORT_LIFE)


def tune_for_indexing() -> None:
    gc.set_threshold(_OBJECTS_WHILE_INDEXING)
