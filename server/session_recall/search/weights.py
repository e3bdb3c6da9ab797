"""Every weight of the ranking, and those of the strength. `benchmarks/fit.py` fits them."""

# --- Set by hand: the shapes of the features
# What a piece of a compound, a corrected or everyday word, or a word that only frames the request counts for.
MINOR_TERM = 0.4
# What a term counts for with each passage that it lies further back.
FADE = 0.8
# The number of an episode's passages with a term that earns half of what any number could.
SATURATION = 2.0

# --- Fitted: the log-odds that a passage holds the answer. `search/features.py` defines each feature.
RANKING = {
    # An answer has the query's words, or follows the question that has them.
    "context": 3.14,
    "exchange": 0.93,
    "wording": 1.08,
    # It lies in an episode that says the query in one breath and comes back to it, and not by sheer length.
    "episode_best": 1.75,
    "episode_mentions": 1.6,
    "episode_size": -0.86,
    "named_date": 5.45,
    # It is something that was said, in sentences, and seldom deep in a long message.
    "machine_text": -2.34,
    "sentences": 4.67,
    "depth": -1.05,
    # A task is stated at the start and reported at the end. "Let me look" in between says nothing.
    "opening": 1.49,
    "late_in_work": 1.32,
    "lead_in": -2.73,
    # Of all that commands print, people ask about what went wrong.
    "failure": 3.24,
    # In a chat the user states the facts.
    "user_in_chat": 1.25,
    # With the [semantic] extra.
    "meaning": 3.22,
    "episode_meaning": 7.65,
}

# --- Fitted: the log-odds that a result is the right conversation. `search/signs.py` defines each sign.
STRENGTH = {
    "prior": -1.91,
    # Its lead over the other conversations, times the share of a wording in its best passage: leading a field
    # of poor matches proves little.
    "lead": 1.36,
    # The share of the terms that it has anywhere, and the share that the whole history lacks.
    "held": 1.29,
    "unknown": -3.8,
    "as_worded": 0.31,
    # Wordings that agree on it are better evidence than one.
    "several_wordings": 0.52,
    "close_in_meaning": 1.04,
}
